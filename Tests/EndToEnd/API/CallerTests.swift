import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct CallerTests {
  private let asAnotherUser = ["setpriv", "--reuid", "4242", "--regid", "4242", "--clear-groups"]

  private func loneGateway(options: [String] = []) async throws -> TestGateway {
    try await TestGateway.start("alice", on: TestHost.start(.unplugged), options: options)
  }

  @Test(.needsRoot) func anotherLocalUserNeedsTheToken() async throws {
    let alice = try await loneGateway()
    let curl = asAnotherUser + ["curl", "-q", "-sS", "\(alice.api)/self"]
    #expect(try await alice.host.run(curl).json.code == "token_required")
    let bearer = ["-H", "Authorization: Bearer \(try alice.token)"]
    #expect(try await alice.host.run(curl + bearer).json.id == alice.id)
  }

  /// The kernel reports a closed socket as root's, and in this test the gateway runs as root.
  @Test(.needsRoot) func anotherUserWhoSendsAndClosesAtOnceIsRefused() async throws {
    let alice = try await loneGateway()
    let body = #"{"name":"mallory"}"#
    let request =
      "PATCH /api/v1/self HTTP/1.1\r\nHost: localhost\r\nContent-Length: \(body.count)\r\n\r\n\(body)"
    // The gateway is stopped meanwhile, so that the socket is certainly closed when it looks.
    alice.process.signal(SIGSTOP)
    try await alice.host.run(
      asAnotherUser
        + TestHost.bash(#"printf %s "$REQUEST" >/dev/tcp/127.0.0.1/\#(alice.client.port)"#),
      environment: ["REQUEST": request])
    alice.process.signal(SIGCONT)

    try await eventually("the request is refused") {
      try await alice.client.request("GET", "/metrics").text
        .contains(#"earshot_http_responses_total{code="401"} 1"#)
    }
    #expect(try await alice.get("/self").name == "alice")
  }

  @Test(arguments: [
    ("Origin", "http://evil.example", "foreign_origin"),
    ("Origin", "http://127.0.0.1:1", "foreign_origin"),
    ("Sec-Fetch-Site", "same-site", "foreign_origin"),
    ("Host", "rebound.example", "foreign_host"),
  ])
  func aWebPageChangesNothing(header: String, value: String, code: String) async throws {
    let alice = try await loneGateway()
    let answer = try await alice.request("POST", "/sessions", [:], headers: [header: value])
    #expect(answer.status == 403)
    #expect(try answer.json.code == code)
    #expect(try await alice.list("/sessions").isEmpty)
  }

  @Test func anAllowedHostIsAnswered() async throws {
    let alice = try await loneGateway(options: ["--allow-host", "nas.example"])
    #expect(try await alice.request("GET", "/self", headers: ["Host": "nas.example"]).status == 200)
  }

  @Test func anotherComputerNeedsTheTokenForAllButHealth() async throws {
    let alice = try await TestGateway.start("alice", options: ["--http", "0.0.0.0:0"])
    let visitor = try await TestClient(
      on: TestHost.start(), url: "http://\(alice.host.address):\(alice.client.port)")
    #expect(try await visitor.request("GET", "/healthz").status == 200)
    for target in ["/api/v1/self", "/api/v1/events", "/metrics"] {
      #expect(try await visitor.request("GET", target).status == 401)
    }
    let token = try alice.token
    let metrics = try await visitor.request(
      "GET", "/metrics", headers: ["Authorization": "Bearer \(token)"])
    #expect(metrics.status == 200)
    #expect(try !(metrics.text + alice.log).contains(token))
  }
}
