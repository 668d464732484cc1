import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem
import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct PeerPortPressureTests {
  func descriptors(of gateway: TestGateway) throws -> Int {
    try FileManager.default.contentsOfDirectory(atPath: "/proc/\(gateway.process.id)/fd").count
  }

  func idleConnections(_ count: Int, to gateway: TestGateway, from host: TestHost) async throws
    -> [TestSocket]
  {
    try await host.openIdleConnections(
      count, to: gateway.host.address, port: Int(gateway.peerSocketAddress().port),
      dribbling: .startOfTLSRecord)
  }

  @Test func aThousandIdleConnectionsKeepNoHonestPeerOut() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let (before, memory) = try (descriptors(of: alice), alice.peakMemory())
    let crowd = try await idleConnections(1000, to: alice, from: bob.host)
    #expect(try descriptors(of: alice) < before + 200)

    try await alice.chat(with: bob, in: session)
    let carol = try await TestGateway.start("carol")
    try await carol.pair(with: alice)
    try await eventually("all are hung up on") { !crowd.contains(where: \.isQuiet) }
    try expectMemory(alice.peakMemory(), under: memory + (32 << 20))
  }

  @Test func aFloodOfNewKeysThatStayKeepsNoHonestPeerOut() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let before = try descriptors(of: alice)
    var crowd: [ScriptedPeer] = []
    for _ in 0..<200 {
      crowd.append(try await .linked(to: alice, from: bob.host, isIntroduction: true))
    }
    try await crowd[0].waitUntilClosed()
    #expect(try descriptors(of: alice) < before + 140)

    try await alice.chat(with: bob, in: session)
    try await TestGateway.start("carol").pair(with: alice)
  }

  @Test func aFloodOfDatagramsHoldsUpNoMessage() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let before = try alice.peakMemory()
    let feed = try await alice.events("types=message")
    let socket = AsyncDescriptor(owning: try bob.host.makeSocket(type: SOCK_DGRAM))
    let address = try await alice.peerSocketAddress()
    var random = SeededRandom(seed: 1)
    let noise = Array(random.data(count: 1400))
    for _ in 0..<5 {
      async let chatting: Void = alice.chat(with: bob, in: session)
      for number in 0..<10_000 {
        socket.sendDatagram(Array(noise[(number % 1400)...]), to: address)
      }
      try await chatting
    }
    try await eventually("an unreliable message gets through") {
      try await bob.post("/sessions/\(session)/messages", ["text": "psst", "mode": "unreliable"])
      return feed.all("message.received").contains { $0.text == "psst" }
    }
    try expectMemory(alice.peakMemory(), under: before + (16 << 20))
  }

  @Test func aGatewayOutOfDescriptorsChatsOnAndRecovers() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.chat(with: bob, in: session)
    let limit = try descriptors(of: alice) + 20
    try await alice.host.run(["prlimit", "--pid", "\(alice.process.id)", "--nofile=\(limit)"])
    let crowd = try await idleConnections(60, to: alice, from: bob.host)
    try await eventually("it has none left") { try descriptors(of: alice) >= limit }

    let sent = try await bob.say("still there?", in: session)
    try await bob.wait(for: "/messages/\(sent.id)") { $0.delivery[alice.id] == "delivered" }
    for socket in crowd { socket.close() }
    try await TestGateway.start("carol").pair(with: alice)
  }
}
