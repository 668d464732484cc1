import Foundation
import TestSupport
import Testing

/// A phone's browser, making the requests that the guests' page makes.
struct TestGuest: Sendable {
  static let tus = ["Tus-Resumable": "1.0.0"]

  let host: TestHost
  let url: String
  let token: String
  /// Its invitation, as the owner first saw it.
  let invitation: DynamicJSON
  let client: TestClient

  var id: String { invitation.peer.description }
  var pair: String { invitation.session.description }
  var code: String { invitation.code.description }
  /// In two groups of three digits, as the command line shows it.
  var spacedCode: String { "\(code.prefix(3)) \(code.suffix(3))" }
  /// The link's path, with its secret.
  var base: String { url.linkPath }

  /// Asks to join, and leaves the owner to answer.
  init(asking link: DynamicJSON, of owner: TestGateway, as name: String, on host: TestHost)
    async throws
  {
    self.host = host
    url = link.url.description
    let joined = try await TestClient(on: host, url: url).request(
      "POST", url.linkPath + "api/join", body: DynamicJSON.fields(["name": name.asJSON]).encoded())
    try #require(joined.status == 201, "\(joined.text)")
    token = try joined.json.token.description
    client = try TestClient(on: host, url: url, headers: ["Authorization": "Bearer \(token)"])
    let code = try await client.request("GET", url.linkPath + "api/state").json.code
    invitation = try #require(await owner.list("/invitations").last { $0.code == code })
  }

  /// A laptop with a link, and a phone that has been let in through it.
  static func admitted(_ fields: DynamicJSON = [:]) async throws -> (
    TestGateway, link: DynamicJSON, TestGuest
  ) {
    let owner = try await TestGateway.start("laptop")
    let link = try await owner.post("/guest-links", fields)
    let guest = try await owner.guest("phone")
    try await owner.post("/invitations/\(guest.invitation.id)/accept")
    return (owner, link, guest)
  }

  /// `path` is relative to the link, unless it starts with a slash.
  func request(_ method: String, _ path: String, headers: [String: String] = [:], body: Data? = nil)
    async throws -> TestResponse
  {
    try await client.request(
      method, path.hasPrefix("/") ? path : base + path, headers: headers, body: body)
  }

  func post(_ path: String, _ body: DynamicJSON) async throws -> TestResponse {
    try await request("POST", path, body: body.encoded())
  }

  func state() async throws -> DynamicJSON { try await request("GET", "api/state").json }

  func wait(toBe wanted: String) async throws {
    try await eventually("the guest is \(wanted)") { try await state().state == wanted }
  }

  func say(_ text: String) async throws {
    #expect(try await post("api/messages", ["text": text]).status == 204)
  }

  func leave() async throws { #expect(try await post("api/leave", [:]).status == 204) }

  /// With a `size` beyond the text's, the upload stays unfinished.
  func upload(_ text: String, as name: String, size: Int? = nil) async throws {
    let upload = try await beginUpload(name, size: size ?? text.utf8.count)
    #expect(try await patch(upload, at: 0, Data(text.utf8)).status == 204)
  }

  func fetch(_ name: String) async throws -> Data {
    try await request("GET", download(named: name).url.description).body
  }

  /// Waits until its page shows a download with that name.
  func download(named name: String) async throws -> DynamicJSON {
    try await eventually("the guest is offered \(name)") {
      try await state().items.array.last { $0.name == name && $0.url != .null }
    }
  }

  /// Returns the upload's path.
  func beginUpload(_ name: String, size: Int) async throws -> String {
    try Self.location(of: await create(name, size: "\(size)"))
  }

  func create(_ name: String, size: String) async throws -> TestResponse {
    let metadata = "filename \(Data(name.utf8).base64EncodedString()),modified MTcwMDAwMDAwMDUwMA=="
    return try await request(
      "POST", "api/uploads",
      headers: Self.tus.merging(["Upload-Length": size, "Upload-Metadata": metadata]) { $1 },
      body: Data())
  }

  static func location(of created: TestResponse) throws -> String {
    guard let location = created.headers["location"] else {
      throw TestFailure("No upload was created. \(created.status): \(created.text)")
    }
    return location
  }

  static func patchHeaders(at offset: Int) -> [String: String] {
    tus.merging(["Upload-Offset": "\(offset)", "Content-Type": "application/offset+octet-stream"]) {
      $1
    }
  }

  @discardableResult
  func patch(_ upload: String, at offset: Int, _ bytes: Data) async throws -> TestResponse {
    try await request("PATCH", upload, headers: Self.patchHeaders(at: offset), body: bytes)
  }

  /// Sends the start of what it announces, and then hangs, as on a phone whose screen is locked.
  func hangingPatch(_ upload: String, of content: Data, sending count: Int) async throws
    -> TestExchange
  {
    let exchange = try await client.open(
      "PATCH", upload,
      headers: Self.patchHeaders(at: 0).merging(["Content-Length": "\(content.count)"]) { $1 })
    try await exchange.socket.send(content.prefix(count))
    return exchange
  }

  func offset(of upload: String) async throws -> Int? {
    try await request("HEAD", upload, headers: Self.tus).headers["upload-offset"].flatMap {
      Int($0)
    }
  }
}

extension String {
  /// Of a URL.
  var linkPath: String {
    "/"
      + split(separator: "/", omittingEmptySubsequences: false).dropFirst(3).joined(separator: "/")
  }

  /// The path in the owner's API of the transfer that this upload is.
  var asTransfer: String { "/transfers/\(split(separator: "/").last ?? "")" }
}

extension TestGateway {
  /// Waits until the gateway has a guest link.
  func firstGuestLink() async throws -> DynamicJSON {
    try await eventually("\(name) has a link") { try await list("/guest-links").first }
  }

  /// A guest on a host of its own, which asks to join through that link or else the first.
  func guest(_ name: String, through link: DynamicJSON? = nil) async throws -> TestGuest {
    let link = if let link { link } else { try await firstGuestLink() }
    return try await TestGuest(asking: link, of: self, as: name, on: TestHost.start())
  }

  var listensForGuests: Bool {
    get async throws { try await !shell("ss -Hltn 'sport = :7473'").isEmpty }
  }
}
