import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct HTTPPressureTests {
  /// A client with no connection yet.
  private func newcomer(to gateway: TestGateway) throws -> TestClient {
    try TestClient(
      on: gateway.host, url: gateway.url, headers: ["Authorization": "Bearer \(gateway.token)"])
  }

  private func limitOpenFiles(of gateway: TestGateway, to limit: Int) async throws {
    try await gateway.host.run(["prlimit", "--pid", "\(gateway.process.id)", "--nofile=\(limit):"])
  }

  @Test(arguments: [4096, 200])
  func aThousandIdleOrDribblingClientsHoldUpNobody(openFiles: Int) async throws {
    let (alice, bob, session) = try await pairedGateways(options: ["--require-token"])
    try await limitOpenFiles(of: alice, to: openFiles)
    let memory = try alice.peakMemory()
    let crowd = try await alice.host.openIdleConnections(
      1000, to: alice.client.address, port: alice.client.port, dribbling: .startOfRequest)
    let sent = try await newcomer(to: alice).request(
      "POST", "/api/v1/sessions/\(session)/messages", body: Data(#"{"text": "Hello"}"#.utf8))
    #expect(sent.status == 201)
    try await bob.hear("Hello", in: session)
    try await eventually("all are hung up on") { !crowd.contains(where: \.isQuiet) }
    try expectMemory(alice.peakMemory(), under: memory + (32 << 20))
  }

  @Test func socketsThatNeverReadHoldUpNobody() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let memory = try alice.peakMemory()
    var stalled: [TestWebSocket] = []
    for _ in 0..<256 {
      stalled.append(try await TestWebSocket(to: alice, "types=message.received"))
    }
    #expect(
      try await alice.request("GET", "/socket", headers: TestWebSocket.handshake).problem
        == "429 too_many_readers")
    // More than the kernel takes. Each socket then holds a copy of the one that it has begun.
    for _ in 1...40 { try await bob.say(String(repeating: "x", count: 256 << 10), in: session) }
    try await bob.chat(with: alice, in: session)
    try expectMemory(alice.peakMemory(), under: memory + (160 << 20))
    withExtendedLifetime(stalled) {}
  }

  @Test func aGatewayWithNoDescriptorToSpareSaysSoAndRecovers() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let feed = try await alice.events()
    let descriptors = try FileManager.default.contentsOfDirectory(
      atPath: "/proc/\(alice.process.id)/fd")
    try await limitOpenFiles(of: alice, to: descriptors.count + 8)
    var readers: [TestExchange] = []
    var answer: TestResponse
    repeat {
      readers.append(try await newcomer(to: alice).open("GET", "/api/v1/events"))
      answer = try await readers[readers.count - 1].head()
    } while answer.status == 200 && readers.count < 100
    #expect(try await readers.last?.response().json.code == "overloaded")

    try await bob.say("Still there?", in: session)
    try await feed.next("message.received")
    try await limitOpenFiles(of: alice, to: 1024)
    #expect(try await newcomer(to: alice).request("GET", "/api/v1/self").status == 200)
  }

  @Test(arguments: ["/api/v1/self", "/"])
  func withNoDescriptorLeftNeitherTheCallerNorTheInstallationIsBlamed(path: String) async throws {
    let alice = try await TestGateway.start("alice", on: TestHost.start(.unplugged))
    let socket = try await alice.client.connect()
    func get(_ path: String) async throws -> TestResponse {
      try await socket.send("GET \(path) HTTP/1.1\r\nHost: localhost\r\n\r\n")
      return try await TestExchange(socket: socket).response()
    }
    try #require(await get("/healthz").status == 200)
    try await limitOpenFiles(of: alice, to: 3)
    let refusal = try await get(path)
    #expect(try refusal.status == 503 && refusal.json.code == "overloaded")
    try await limitOpenFiles(of: alice, to: 1024)
    #expect(try await alice.client.request("GET", path).status == 200)
  }

  @Test func aFeedReaderThatNeverReadsHoldsUpNobody() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let stalled = try await alice.open("GET", "/events")
    try await stalled.head()
    let attentive = try await alice.events("types=message.received")
    // More than the sockets and the feed's history hold together.
    let large = String(repeating: "x", count: 1 << 20)
    for _ in 1...32 { try await alice.say(large, in: session) }
    try await bob.say("Got them", in: session)
    try await attentive.next("message.received")
    // `EventFeedTests` shows the `reset` that it gets. Here the idle timeout might come first.
    stalled.socket.close()
  }

  @Test func aClientThatEndsItsSideIsAnsweredIfItBearsTheToken() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let requests = [
      ("POST", "/sessions/\(session)/messages", #"{"text": "Hello"}"#),
      ("PUT", "/sessions/\(session)/files/big.txt", String(repeating: "x", count: 1 << 20)),
    ]
    for (method, path, body) in requests {
      let exchange = try await alice.open(
        method, path,
        headers: ["Authorization": "Bearer \(alice.token)", "Content-Length": "\(body.count)"])
      try await exchange.socket.send(body)
      shutdown(exchange.socket.descriptor, Int32(SHUT_WR))
      #expect(try await exchange.response().status == 201)
    }
    try await bob.hear("Hello", in: session)
    try await bob.wait(for: "/transfers") { $0.items[0].state == "completed" }
  }
}
