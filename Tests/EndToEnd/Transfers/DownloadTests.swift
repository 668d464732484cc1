import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct DownloadTests {
  @Test func aFileIsDownloadedWholeOrInPartWhileItIsThere() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let transfer = try await alice.upload("0123456789", as: "digits", in: session)
    try await bob.settle(transfer)
    func download(_ headers: [String: String] = [:]) async throws -> TestResponse {
      try await bob.request("GET", transfer + "/content", headers: headers)
    }
    let whole = try await download()
    #expect(whole.status == 200 && whole.text == "0123456789")
    let part = try await download(["Range": "bytes=2-4", "If-Range": whole.headers["etag"] ?? ""])
    #expect(
      part.status == 206 && part.text == "234" && part.headers["content-range"] == "bytes 2-4/10")
    #expect(try await download(["Range": "bytes=2-4", "If-Range": "\"older\""]).status == 200)
    #expect(try await download(["Range": "bytes=10-"]).status == 416)
    #expect(try await alice.request("GET", transfer + "/content").json.code == "not_incoming")

    try await bob.shell("rm downloads/digits; ln -s ../data/token downloads/digits")
    #expect(try await download().json.code == "content_gone")
    try await bob.shell("rm downloads/digits")
    try await bob.settle(alice.upload("another file", as: "digits", in: session))
    #expect(try await download().json.code == "content_gone")
  }

  @Test func aReceivedFileNeverRunsInTheDashboardsOrigin() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let bytes = "application/octet-stream"
    for (name, type) in [("a\"é.html", bytes), ("a.svg", bytes), ("a.PNG", "image/png")] {
      let transfer = try await alice.upload("<script>alert(1)</script>", as: name, in: session)
      try await bob.settle(transfer)
      let headers = try await bob.request("GET", transfer + "/content").headers
      #expect(headers["content-type"] == type && headers["x-content-type-options"] == "nosniff")
      #expect(headers["content-security-policy"]?.contains("sandbox") == true)
      let disposition = try #require(headers["content-disposition"])
      #expect(disposition.hasPrefix("attachment;") && disposition.hasSuffix("''" + name.urlEscaped))
    }
  }

  @Test func aFolderComesAsAnArchiveThatTarReads() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let long = String(repeating: "long", count: 50)
    try await alice.shell(
      """
      mkdir -p tree/empty tree/\(long); head -c 700001 /dev/urandom > tree/\(long)/\(long)
      : > tree/zero; echo hi > tree/$'caf\\xe9'; chmod 755 tree/zero; touch -d 2001-01-01Z tree/zero
      """)
    let transfer = try await alice.send(path: alice.folder["tree"], in: session)
    try await bob.settle(transfer)
    let unpacked = try await bob.shell(
      """
      ln -s ../../data/token downloads/tree/link
      curl -fsS \(bob.api)\(transfer)/content | tar x
      diff -r tree \(alice.folder["tree"]); stat -c '%a %Y' tree/zero
      """)
    #expect(unpacked == "755 978307200")
  }

  @Test func aTicketOpensOneFileWithoutTheToken() async throws {
    let (alice, bob, session) = try await pairedGateways(options: ["--require-token"])
    let transfer = try await alice.upload("mine", as: "a", in: session)
    let other = try await alice.upload("not mine", as: "b", in: session)
    for each in [transfer, other] { try await bob.settle(each) }
    let ticket = try await bob.post(transfer + "/ticket")
    let url = try #require(ticket.url.string)
    let browser = try TestClient(on: bob.host, url: bob.url)
    #expect(try await browser.request("GET", url).text == "mine" && ticket.expiresAt != .null)
    #expect(try await browser.request("GET", url.replacing(transfer, with: other)).status == 401)
    #expect(try await bob.request("POST", "/transfers/unknown/ticket").status == 404)
  }
}
