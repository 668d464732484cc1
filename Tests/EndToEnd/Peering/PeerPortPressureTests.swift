import EarshotIO
import EarshotModels
import EarshotProtocol
import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct PeerPortPressureTests {
  func descriptors(of gateway: TestGateway) throws -> Int {
    try FileManager.default.contentsOfDirectory(atPath: "/proc/\(gateway.process.id)/fd").count
  }

  /// Every other one dribbles the start of a TLS record.
  func idleConnections(_ count: Int, to gateway: TestGateway, from host: TestHost) async throws
    -> [TestSocket]
  {
    let port = Int(try await gateway.peerSocketAddress().port)
    var sockets: [TestSocket] = []
    for number in 0..<count {
      sockets.append(try await TestSocket(from: host, to: gateway.host.address, port: port))
      if number.isMultiple(of: 2) { try await sockets[number].send(Data([22, 3, 1, 2, 0, 1])) }
    }
    return sockets
  }

  @Test func aThousandIdleConnectionsKeepNoHonestPeerOut() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let before = try descriptors(of: alice)
    let crowd = try await idleConnections(1000, to: alice, from: bob.host)
    #expect(try descriptors(of: alice) < before + 200)

    try await alice.chat(with: bob, in: session)
    let carol = try await TestGateway.start("carol")
    try await carol.pair(with: alice)
    try await eventually("all are hung up on") { !crowd.contains(where: \.isQuiet) }
  }

  @Test func aFloodOfNewKeysThatStayKeepsNoHonestPeerOut() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let before = try descriptors(of: alice)
    var crowd: [ScriptedPeer] = []
    for _ in 0..<200 { crowd.append(try await .linked(to: alice, from: bob.host, staying: true)) }
    try await crowd[0].waitUntilClosed()
    #expect(try descriptors(of: alice) < before + 140)

    try await alice.chat(with: bob, in: session)
    try await TestGateway.start("carol").pair(with: alice)
  }

  @Test func aSearchForACodeIsBarredAndReportedWhileTrustedPeersGetThrough() async throws {
    let (alice, bob) = try await twoGateways()
    try await alice.patch("/peers/\(bob.id)", ["trusted": true])
    var answers: [InvitationFrame.Step] = []
    for _ in 0...AbandonedExchanges.limit {
      let mallory = try await ScriptedPeer.linked(to: alice, from: bob.host)
      let id = InvitationID.random()
      let offer = Offer(session: .random(), kind: .pair, sponsor: .random())
      try await mallory.send(
        InvitationFrame(id, .invite(offer, millisecondsLeft: 30_000, commitment: randomBytes(32))))
      answers.append(try await mallory.next(InvitationFrame.self).step)
      try await mallory.send(InvitationFrame(id, .close(.cancelled)))
      try await mallory.roundTrip()
    }
    guard case .close(.failed(let refusal)) = answers.last else { throw TestFailure("\(answers)") }
    #expect(refusal.code == "too_many_invitations")
    #expect(try await alice.list("/invitations") == [])
    #expect(
      try await alice.get("/diagnostics").checks.array.contains { $0.code == "abandoned_exchanges" }
    )
    try await bob.pair(with: alice)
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
