import Foundation
import TestSupport
import Testing

/// Paths on which the heartbeat passes and data does not.
@Suite(.endToEnd) struct BadLinkTests {
  @Test func filesAndLongMessagesCrossAPathThatDropsLargePackets() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.host.dropIncoming("meta length > 1400")
    try await bob.host.dropIncoming("meta length > 1400")
    let text = String(repeating: "long ", count: 1000)
    for (sender, receiver) in [(alice, bob), (bob, alice)] {
      try await receiver.settle(
        sender.send(path: sender.makeFile("big", megabytes: 1), in: session))
    }
    try await alice.say(text, in: session)
    try await bob.hear(text, in: session)
    #expect(try await alice.get("/diagnostics").checks.array.contains { $0.code == "link_stalled" })
  }

  @Test func smallPacketsAreAlsoUsedAtAnAddressThatComesLater() async throws {
    let (alice, bob, session) = try await pairedGateways(options: ["--interface", "eth0"])
    // Her link-local address does not change.
    try await alice.host.dropIncoming("meta nfproto ipv6")
    try await bob.host.dropIncoming("meta length > 1400")
    try await alice.settle(alice.send(path: alice.makeFile("big", megabytes: 1), in: session))
    try await alice.diagnosis("link_stalled")
    try await alice.host.changeAddress()
    let carol = try await TestGateway.start("carol")
    _ = try await carol.pair(with: alice)
    let connections = try await carol.shell("ss -Htin state established 'dport = :7471'")
    let sizes = connections.matches(of: /\bmss:(\d+)/).compactMap { Int($0.1) }
    #expect(sizes.contains { $0 <= 536 }, "\(connections)")
  }

  @Test func aFileGoesThroughTheRelayWhereNoFurtherConnectionCanBeMade() async throws {
    let relay = try await TestRelay.start()
    let (alice, bob, session) = try await pairedGateways(options: ["--relay", relay.link])
    for (one, other) in [(alice, bob), (bob, alice)] {
      try await one.wait(for: "/self") { $0.relay.state == "connected" }
      try await one.wait(for: "/peers/\(other.id)") { $0.route == "direct" }
    }
    for host in [alice.host, bob.host] {
      try await host.dropIncoming("tcp flags == syn", answering: "reject with tcp reset")
    }
    try await bob.settle(alice.send(path: alice.makeFile("big", megabytes: 1), in: session))
  }

  @Test func aStreamWhoseConnectionAFirewallForgetsGoesOnOverAnother() async throws {
    let (alice, bob, session) = try await pairedGateways()
    func ports() async throws -> Set<Substring> {
      Set(
        try await bob.shell("ss -Htn state established dst \(alice.host.address)").matches(
          of: /:(\d+)/
        ).map(\.1))
    }
    try await alice.say("Linked", in: session)
    try await bob.hear("Linked", in: session)
    let before = try await ports()
    let stream = "/sessions/\(session)/streams/log"
    let reader = try await bob.host.launch(["curl", "-fsSN", "\(bob.api)\(stream)?wait=60"])
    let writer = try await alice.open("PUT", stream)
    try await writer.send(Data("before ".utf8))
    try await reader.waitForOutput("before ")
    let own = try await ports().subtracting(before).joined(separator: ", ")
    for host in [alice.host, bob.host] {
      for end in ["sport", "dport"] { try await host.dropIncoming("tcp \(end) { \(own) }") }
    }
    try await writer.send(Data("after".utf8))
    try await reader.waitForOutput("before after")
  }
}

extension TestHost {
  /// Packets are no larger than on a real wire, since the kernel is kept from merging them.
  fileprivate func dropIncoming(_ match: String, answering verdict: String = "drop") async throws {
    try await shell(
      """
      ip link set eth0 gso_max_segs 1
      nft 'table inet bad { chain in { type filter hook input priority 0; iifname eth0 \(match) \(verdict); }; }'
      """)
  }
}
