import EarshotModels
import EarshotRuntime
import TestSupport
import Testing

@testable import EarshotClient

/// Against a stand-in for a later gateway, or for a server that is no gateway.
@Suite(.timeLimit(.minutes(10))) struct OtherServerTests {
  private let listener: AsyncDescriptor
  private let address: String

  init() throws {
    listener = try .listeningOnLoopback()
    address = "\(try #require(listener.localAddress))"
  }

  /// Answers one request, and gives its head.
  private func answer(_ status: String, _ body: String) async throws -> String {
    let connection = try await listener.accept()
    let request = String(decoding: try await connection.read(upTo: 4096), as: UTF8.self)
    try await connection.write(Array("HTTP/1.1 \(status)\r\nConnection: close\r\n\r\n\(body)".utf8))
    return request
  }

  @Test func newEventsAndFieldsAreSkippedAndANewStateIsAReset() async throws {
    func peer(_ state: String) -> String {
      #"{"id":"\#(String(repeating: "a", count: 52))","name":"n","info":{},"found":true,"#
        + #""state":"\#(state)","trusted":false,"blocked":false,"mood":[1]}"#
    }
    let feed = [
      "id: 1\nevent: ready\ndata: {}", "id: 2\nevent: peer.waved\ndata: ?",
      "id: 3\nevent: peer.found\ncolour: red\ndata: \(peer("connected"))",
      "id: 4\nevent: peer.updated\ndata: \(peer("asleep"))", "id: 5\nevent: peer.lost\ndata: {",
    ]
    async let first = answer("200 OK", feed.joined(separator: "\n\n"))
    var updates = try await GatewayClient(url: address).events().makeAsyncIterator()
    guard case .event(.peerFound(let found)) = try await updates.next(isolation: nil) else {
      throw TestFailure("The first update is not the peer.")
    }
    #expect(found.name.text == "n")
    #expect(try await updates.next(isolation: nil) == .reset)
    #expect(try await updates.next(isolation: nil) == .interrupted)
    #expect(try await !first.contains("Last-Event-ID"))

    // The half of an event that came last must be asked for again.
    async let second = answer(
      "401 No", #"{"status":401,"code":"wrong_token","title":"","detail":""}"#)
    #expect(await errorCode { try await updates.next(isolation: nil) as Any } == "wrong_token")
    #expect(try await second.contains("Last-Event-ID: 4\r\n"))
  }

  @Test func aFeedWaitsOutAGatewayThatIsOverloaded() async throws {
    let ready = "id: 1\nevent: ready\ndata: {}\n\n"
    async let served = [
      answer("200 OK", ready),
      answer("503 Busy", #"{"status":503,"code":"overloaded","title":"","detail":""}"#),
      answer("200 OK", ready),
    ]
    var updates = try await GatewayClient(url: address).events().makeAsyncIterator()
    #expect(try await updates.next(isolation: nil) == .interrupted)
    #expect(try await updates.next(isolation: nil) == .resumed)
    #expect(try await served.last?.contains("Last-Event-ID: 1\r\n") == true)
  }

  @Test(arguments: [
    ("200 OK", "answer_not_understood"), ("404 Not Found", "answer_not_understood"),
    ("302 Found\r\nLocation: /elsewhere", "answer_not_understood"),
    ("502 Bad Gateway", "no_gateway"), ("401 Unauthorized", "proxy_login_refused"),
  ])
  func whatIsNoGatewayIsToldApart(status: String, code: String) async throws {
    async let request = answer(status, "<html>")
    let client = try GatewayClient(
      url: " http://\(address)/earshot/api/v1/#token=a%2Fb\n", token: "other")
    #expect(await errorCode { try await client.settings() } == code)
    let head = try await request
    #expect(
      head.hasPrefix("GET /earshot/api/v1/self ") && head.contains("Authorization: Bearer a/b\r\n"))
  }

  @Test func aPasswordInTheURLIsForTheProxyAndMovesTheTokenToItsOwnHeader() async throws {
    async let request = answer("401 Unauthorized", "<html>")
    let client = try GatewayClient(url: "http://me:p%40ss:%C3%A9@\(address)/#token=hush")
    let failure = await #expect(throws: Failure.self) { try await client.settings() }
    #expect(failure?.detail.contains("at http://\(address) wants") == true)
    let head = try await request
    #expect(head.contains("Authorization: Basic bWU6cEBzczrDqQ==\r\n"))
    #expect(head.contains("Earshot-Token: hush\r\n"))
  }

  @Test func anAppSendsNothingToAGatewayThatAnswersItAsTheOwner() async throws {
    let owner =
      #"{"id":"\#(String(repeating: "a", count: 52))","name":"n","service":"chess","info":{},"#
      + #""advertising":true,"browsing":true,"accept":"ask","port":1,"version":"0.2.0","#
      + #""downloads":"/downloads","locked":[]}"#
    let client = try GatewayClient(
      variables: ["EARSHOT_URL": address, "EARSHOT_APP": " Chess "], app: nil)
    for _ in 1...2 {
      async let request = answer("200 OK", owner)
      #expect(await errorCode { try await client.sessions.createGroup() } == "gateway_too_old")
      let head = try await request
      #expect(head.hasPrefix("GET /api/v1/self ") && head.contains("Earshot-App: chess\r\n"))
    }
  }

  @Test func aURLLeftByAKilledGatewayIsNotCalled() async throws {
    let folder = try TemporaryFolder()
    try folder.write("url", "http://\(address)\n")
    try folder.write("token", "hush\n")
    #expect(
      await errorCode { try await GatewayClient(dataFolder: folder.path).settings() }
        == "no_gateway")
  }

  @Test func urlsAreReadAsPeopleTypeThem() throws {
    let cases = [
      "desk": "http://desk:7470", "Desk:80/": "http://desk", "HTTPS://desk/x/": "https://desk/x",
      "[::1]:9": "http://[::1]:9", "me:hush@desk": "http://desk:7470",
    ]
    for (typed, meant) in cases {
      #expect(try GatewayAddress(typed, token: nil).description == meant)
    }
    for typed in [
      "", "ftp://desk", "http://me@desk", "desk:99999", "a b", "desk/#token=a%0Ab",
    ] {
      #expect(throws: Failure.self, "\(typed)") { try GatewayAddress(typed, token: nil) }
    }
  }

  @Test func theFeedIsReadTheSameHoweverItIsCut() throws {
    let text = Array(
      ":\r\n\r\nid:7\revent: a\r\ndata: x\ndata:  y\r\n\r\nevent: b\n\ndata\n\n".utf8)
    for size in 1...text.count {
      var (parser, entries) = (FeedParser(), [FeedParser.Entry]())
      for start in stride(from: 0, to: text.count, by: size) {
        parser.add(Array(text[start...].prefix(size)))
        while let entry = try parser.next() { entries.append(entry) }
      }
      #expect(entries == [.init(id: "7", name: "a", data: Array("x\n y".utf8)), .init()])
    }
  }
}
