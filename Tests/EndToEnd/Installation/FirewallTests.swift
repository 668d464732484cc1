import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct FirewallTests {
  @Test func thePortsInTheManualAreEnough() async throws {
    let manual = try String(
      contentsOfFile: Programs.checkout + "/docs/troubleshooting.md", encoding: .utf8)
    let rules = try #require(manual.firstMatch(of: /```nft\n([^`]*)```/)).1
    func guarded(_ name: String) async throws -> TestGateway {
      let host = try await TestHost.start()
      try await host.shell(
        """
        nft 'table inet filter { chain input {
          type filter hook input priority 0; policy drop
          iifname lo accept; ct state established,related accept; meta l4proto ipv6-icmp accept
          \(rules)
        }; }'
        """)
      return try await TestGateway.start(name, on: host, options: ["--localsend"])
    }
    let (alice, bob) = try await (guarded("alice"), guarded("bob"))
    try await alice.chat(with: bob, in: alice.pair(with: bob))

    try await alice.post("/guest-links", ["accept": "all"])
    try await alice.guest("guest").upload("text", as: "note.txt")
    // Bob's bridge would answer the phone too.
    try await bob.stop()
    let offer = try await BridgedPhone(alice, StrictPhone()).acceptedOffer(["a.txt": "a"])
    #expect(try await offer.upload("a.txt") == 200)
  }
}
