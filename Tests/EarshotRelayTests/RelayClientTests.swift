import EarshotCrypto
import EarshotLinks
import EarshotModels
import EarshotRuntime
import EarshotSystem
import RuntimeTestSupport
import TestSupport
import Testing

@Network
@Suite(.timeLimit(.minutes(10)))
struct RelayClientTests {
  @Test func gatewaysWithOneLinkSeeEachOtherComeChangeAndGo() async throws {
    let relay = try LocalRelay()
    let alice = try TestPeer("alice", at: relay.link)
    try await eventually("Alice is alone") {
      alice.client.checks.map(\.code) == ["relay_room_empty"]
    }
    let bob = try TestPeer("bob", at: relay.link)
    try await alice.meet(bob)
    #expect(alice.client.status == RelayStatus(link: relay.link, state: .connected, peers: 1))
    #expect(alice.client.checks.map(\.status) == [.ok])

    let changed = Presence(
      name: try DisplayName("Bob 🦊"), info: try DiscoveryInfo(["floor": "2"]),
      addresses: [SocketAddress(try #require(IPAddress("192.0.2.9")), port: 7471)])
    bob.client.present(changed)
    try await eventually("Alice sees the change") { alice.peers == [bob.id: changed] }
    await bob.client.stop()
    try await eventually("Bob has gone") { alice.peers.isEmpty && alice.client.status.peers == 0 }
    let failure = await #expect(throws: Failure.self) {
      try await alice.client.openTunnel(to: bob.id)
    }
    #expect(failure?.code == "relay_peer_absent")
    await relay.stop()
  }

  @Test func anotherSecretOrServiceIsAnotherRoom() async throws {
    let relay = try LocalRelay()
    let visitors = [
      try TestPeer("alice", at: relay.link), try TestPeer("bob", at: relay.link + "x"),
      try TestPeer("carol", at: relay.link, service: "chess"),
    ]
    try await relay.waitForMetric("rooms", toBe: 3)
    #expect(visitors.allSatisfy { $0.peers.isEmpty })
    await relay.stop()
  }

  @Test func aRestartedRelayIsJoinedAgain() async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try TestPeer("alice", at: relay.link), try TestPeer("bob", at: relay.link))
    let (near, far) = try await alice.tunnel(to: bob)
    await relay.stop()
    #expect(try await near.readAll() + far.readAll() == [])
    for peer in [alice, bob] { try await peer.retry(until: .failed) }
    #expect(alice.client.status.error?.code == "relay_unreachable")
    #expect(alice.peers.isEmpty)

    let again = try LocalRelay(port: relay.address.port)
    for peer in [alice, bob] { try await peer.retry(until: .connected) }
    _ = try await alice.tunnel(to: bob)
    #expect(alice.client.status.error == nil)
    await again.stop()
  }

  @Test func aRelayWithATokenLetsInOnlyLinksThatHoldIt() async throws {
    let relay = try LocalRelay(token: "s3/cr+t=")
    for token in ["", "wrong@"] {
      let outsider = try TestPeer("eve", at: relay.link.replacing("//", with: "//" + token))
      try await eventually("it fails") { outsider.client.status.state == .failed }
      #expect(outsider.client.checks.map(\.code) == ["relay_unauthorized"])
    }
    let link = "http://s3/cr+t=@\(relay.address)/under/a/prefix/#\(LocalRelay.secret)"
    _ = try await TestPeer("alice", at: link).tunnel(to: TestPeer("bob", at: link))
    #expect(try await relay.get("/healthz").contains(" 200 "))
    #expect(try await relay.get("/metrics").contains(" 401 "))
    #expect(try await relay.get("/metrics", token: "s3/cr+t=").contains("tunnels_total 1\n"))
    await relay.stop()
  }

  @Test(arguments: [true, false])
  func allThatWasWrittenBeforeClosingArrives(callerWrites: Bool) async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try TestPeer("alice", at: relay.link), try TestPeer("bob", at: relay.link))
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
    await relay.stop()
  }

  @Test func aStalledReaderHoldsUpItsWriterAndNoOtherTunnel() async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try TestPeer("alice", at: relay.link), try TestPeer("bob", at: relay.link))
    let (writer, reader) = try await alice.tunnel(to: bob)
    let piece = [UInt8](repeating: 7, count: 1 << 20)
    let written = Locked(0)
    // A slow machine only ends this sooner.
    for _ in 0..<128 {
      let outcome: Void? = try? await Runtime.shared.withTimeout(.seconds(1)) {
        try await writer.write(piece)
        written.withLock { $0 += 1 }
      }
      if outcome == nil { break }
    }
    let accepted = written.withLock { $0 }
    #expect(accepted < 128)

    let (near, far) = try await alice.tunnel(to: bob)
    try await near.write([1])
    #expect(try await far.read(upTo: 9) == [1])
    writer.close()
    #expect(try await reader.readAll().count / piece.count == accepted)
    await relay.stop()
  }

  @Test func aStoppedRelayAndItsClientsLeaveNoTaskTimerThreadOrDescriptor() async {
    await #expect(processExitsWith: .success) {
      let before = try await ProcessResources.baseline()
      for _ in 0..<3 { try await Self.runAndStop() }
      await before.expectNoLeak()
    }
  }

  private static func runAndStop() async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try TestPeer("alice", at: relay.link), try TestPeer("bob", at: relay.link))
    let ends = try await alice.tunnel(to: bob)
    await alice.client.stop()
    await relay.stop()
    await bob.client.stop()
    for peer in [alice, bob] { await peer.runtime.shutDown() }
    #expect([relay.clock, alice.clock, bob.clock].map(\.timerCount) == [0, 0, 0])
    withExtendedLifetime(ends) {}
  }

  @Test func stoppingClosesTunnelsAfterTheirLastWords() async throws {
    let relay = try LocalRelay()
    let (alice, bob) = (try TestPeer("alice", at: relay.link), try TestPeer("bob", at: relay.link))
    let (near, far) = try await alice.tunnel(to: bob)
    try await near.write([4, 2])
    await alice.client.stop()
    await alice.runtime.shutDown()
    #expect(try await far.readAll() == [4, 2])
    #expect(try await near.readAll() == [])
    try await relay.waitForMetric("connections", toBe: 1)
    #expect(alice.peers[bob.id] != nil, "no event follows stop()")
    await relay.stop()
  }
}
