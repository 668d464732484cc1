import Foundation
import TestSupport
import Testing

/// A peer that goes missing is noticed, and the session goes on by itself once it is back.
@Suite(.endToEnd) struct RecoveryTests {
  enum Absence: CaseIterable {
    case stopped, killed, cutOff, frozen, interfaceDown

    func begin(for gateway: TestGateway) async throws {
      switch self {
      case .stopped: try await gateway.stop()
      case .killed: try await gateway.kill()
      case .cutOff: try await gateway.wire.cut()
      case .frozen: gateway.freeze()
      case .interfaceDown: try await gateway.host.shell("ip link set eth0 down")
      }
    }

    func end(for gateway: TestGateway) async throws {
      switch self {
      case .stopped, .killed: try await gateway.start()
      case .cutOff: try await gateway.wire.repair()
      case .frozen: gateway.thaw()
      case .interfaceDown: try await gateway.host.shell("ip link set eth0 up")
      }
    }
  }

  @Test(arguments: Absence.allCases)
  func theSessionGoesOnAfterAPeerWas(_ absence: Absence) async throws {
    let (alice, bob, session) = try await pairedGateways()
    let linked = try await alice.wait(for: "/peers/\(bob.id)") { $0.rttMs != .null }
    #expect(linked.route == "direct")

    try await absence.begin(for: bob)
    #expect(try await alice.see(bob, "notConnected").route == .null)
    let meanwhile = try await alice.get("/sessions/\(session)")
    #expect(meanwhile.state == "open")
    #expect(meanwhile.members[0].state == "notConnected")
    try await alice.say("meanwhile", in: session)

    try await absence.end(for: bob)
    try await alice.see(bob, "connected")
    try await bob.hear("meanwhile", in: session)
    try await bob.chat(with: alice, in: session)
    #expect(try await alice.list("/peers").map(\.id) == [linked.id])
  }

  @Test(.long) func theSessionGoesOnAfterAFreezeThatOutlastsEveryRecord() async throws {
    let (alice, bob, session) = try await pairedGateways()
    bob.freeze()
    // The length of the freeze is the fault itself.
    try await Task.sleep(for: .seconds(60))
    #expect(try await alice.get("/peers/\(bob.id)").found == false)
    bob.thaw()
    try await alice.chat(with: bob, in: session)
    try await alice.find(bob)
  }

  @Test func theSessionGoesOnWhenBothChangeTheirAddresses() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.host.changeAddress()
    try await bob.host.changeAddress()
    try await alice.chat(with: bob, in: session)
  }

  @Test func theSessionGoesOnWhenAPeerReturnsOnAnotherPort() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.kill()
    try await bob.start(options: ["--port", "9471"])
    try await alice.chat(with: bob, in: session)
  }

  @Test func aVPNRouteAndEqualContainerBridgesAreOnlyFailedCandidates() async throws {
    let hosts = try await [TestHost.start(), TestHost.start()]
    for (index, host) in hosts.enumerated() {
      try await host.shell(
        """
        ip -6 address flush dev eth0
        for name in docker0 vpn0; do
          ip link add $name up type veth peer $name-end
          ip link set $name-end up
        done
        ip address add 172.17.0.1/16 dev docker0
        ip address add 10.8.0.\(index + 2)/24 dev vpn0
        ip route add default via 10.8.0.1
        """)
    }
    let alice = try await TestGateway.start("alice", on: hosts[0])
    let bob = try await TestGateway.start("bob", on: hosts[1])
    let session = try await alice.pair(with: bob)
    try await alice.restart()
    try await alice.chat(with: bob, in: session)
    #expect(try await alice.list("/peers").map(\.name) == ["bob"])
  }

  @Test func aStrangerAtAPeersOldAddressGetsNothingOfTheirs() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.kill()
    try await alice.say("for Bob alone", in: session)
    let stranger = try await TestGateway.start("bob", on: bob.host, options: ["--accept", "all"])
    try await alice.chat(with: stranger, in: alice.pair(with: stranger))

    #expect(try await alice.get("/peers/\(bob.id)").state == "notConnected")
    #expect(try await stranger.request("GET", "/sessions/\(session)").status == 404)
    try await bob.start()
    try await bob.hear("for Bob alone", in: session)
  }
}
