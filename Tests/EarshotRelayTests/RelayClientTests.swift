import EarshotIO
import EarshotLinks
import EarshotModels
import TestSupport
import Testing

@Network
@Suite(.timeLimit(.minutes(10)))
struct RelayClientTests {
  @Test func gatewaysWithOneLinkSeeEachOtherComeChangeAndGo() async throws {
    let relay = try LocalRelay()
    let alice = try Visitor("alice", at: relay.link)
    try await eventually("Alice is alone") {
      alice.client.checks.map(\.code) == ["relay_room_empty"]
    }
    let bob = try Visitor("bob", at: relay.link)
    try await alice.meet(bob)
    #expect(alice.client.status == RelayStatus(link: relay.link, state: .connected, peers: 1))
    #expect(alice.client.checks.map(\.status) == [.ok])

    let changed = Presence(
      name: try DisplayName("Bob 🦊"), info: try DiscoveryInfo(["floor": "2"]),
      addresses: [SocketAddress(try #require(IPAddress("192.0.2.9")), port: 7471)])
    bob.client.present(changed)
    try await eventually("Alice sees the change") { alice.peers == [bob.id: changed] }
    bob.client.stop()
    try await eventually("Bob has gone") { alice.peers.isEmpty && alice.client.status.peers == 0 }
    let failure = await #expect(throws: Failure.self) {
      try await alice.client.openTunnel(to: bob.id)
    }
    #expect(failure?.code == "relay_peer_absent")
    await relay.server.stop()
  }

  @Test func anotherSecretOrServiceIsAnotherRoom() async throws {
    let relay = try LocalRelay()
    let visitors = [
      try Visitor("alice", at: relay.link), try Visitor("bob", at: relay.link + "x"),
      try Visitor("carol", at: relay.link, service: "chess"),
    ]
    try await relay.waitForMetric("rooms", toBe: 3)
    #expect(visitors.allSatisfy { $0.peers.isEmpty })
    await relay.server.stop()
  }

  @Test func aRestartedRelayIsJoinedAgain() async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try Visitor("alice", at: relay.link), try Visitor("bob", at: relay.link))
    let (near, far) = try await alice.tunnel(to: bob)
    await relay.server.stop()
    #expect(try await near.readAll() + far.readAll() == [])
    try await eventually("Alice says why") { alice.client.status.state == .failed }
    #expect(alice.client.status.error?.code == "relay_unreachable")
    #expect(alice.peers.isEmpty)

    let again = try LocalRelay(port: relay.address.port)
    _ = try await alice.tunnel(to: bob)
    #expect(alice.client.status.error == nil)
    await again.server.stop()
  }

  @Test func aRelayWithATokenLetsInOnlyLinksThatHoldIt() async throws {
    let relay = try LocalRelay(token: "s3/cr+t=")
    for token in ["", "wrong@"] {
      let outsider = try Visitor("eve", at: relay.link.replacing("//", with: "//" + token))
      try await eventually("it fails") { outsider.client.status.state == .failed }
      #expect(outsider.client.checks.map(\.code) == ["relay_unauthorized"])
    }
    let link = "http://s3/cr+t=@\(relay.address)/under/a/prefix/#\(LocalRelay.secret)"
    _ = try await Visitor("alice", at: link).tunnel(to: Visitor("bob", at: link))
    #expect(try await relay.get("/healthz").contains(" 200 "))
    #expect(try await relay.get("/metrics").contains(" 401 "))
    #expect(try await relay.get("/metrics", token: "s3/cr+t=").contains("tunnels_total 1\n"))
    await relay.server.stop()
  }

  @Test(arguments: [true, false])
  func allThatWasWrittenBeforeClosingArrives(callerWrites: Bool) async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try Visitor("alice", at: relay.link), try Visitor("bob", at: relay.link))
    let ends = try await alice.tunnel(to: bob)
    let (writer, reader) = callerWrites ? ends : (ends.1, ends.0)
    var random = SeededRandom(seed: 4)
    let content = Array(random.data(count: 8 << 20))
    // Bytes that are on their way to the closing end must not make it reset the connection.
    let chatter = Task { for _ in 0..<4096 { try await reader.write(Array(content.prefix(4096))) } }
    defer { chatter.cancel() }
    async let digest = SHA256.digest(reader.readAll(untilReset: true))
    try await writer.write(content)
    writer.close()
    #expect(try await digest == SHA256.digest(content))
    try await relay.waitForMetric("open_tunnels", toBe: 0)
    try await relay.waitForMetric("connections", toBe: 2)
    withExtendedLifetime((alice, bob)) {}
    await relay.server.stop()
  }

  @Test func aStalledReaderHoldsUpItsWriterAndNoOtherTunnel() async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try Visitor("alice", at: relay.link), try Visitor("bob", at: relay.link))
    let (writer, reader) = try await alice.tunnel(to: bob)
    let piece = [UInt8](repeating: 7, count: 1 << 20)
    var accepted = 0
    while accepted < 128,
      (try? await withTimeout(.seconds(1)) { try await writer.write(piece) }) != nil
    {
      accepted += 1
    }
    #expect(accepted < 128)

    let (near, far) = try await alice.tunnel(to: bob)
    try await near.write([1])
    #expect(try await far.read(upTo: 9) == [1])
    writer.close()
    #expect(try await reader.readAll().count / piece.count == accepted)
    await relay.server.stop()
  }

  @Test func stoppingClosesTunnelsAfterTheirLastWords() async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try Visitor("alice", at: relay.link), try Visitor("bob", at: relay.link))
    let (near, far) = try await alice.tunnel(to: bob)
    try await near.write([4, 2])
    alice.client.stop()
    #expect(try await far.readAll() == [4, 2])
    #expect(try await near.readAll() == [])
    try await relay.waitForMetric("connections", toBe: 1)
    #expect(alice.peers[bob.id] != nil, "no event follows stop()")
    await relay.server.stop()
  }
}
