import EarshotModels
import EarshotRuntime
import Testing

@testable import EarshotEngine

@Suite struct PeerNamingTests {
  private func entry(_ number: UInt8, _ name: String, isForgotten: Bool = false) throws -> PeerEntry
  {
    let id = PeerID(keyDigest: Array(repeating: number, count: 32))
    return PeerEntry(
      record: PeerRecord(id: id, name: try DisplayName(name), isForgotten: isForgotten),
      ordinal: Int(number), isInSession: true)
  }

  @Test func namesakesAreToldApartAsTheyAreShownOrByForgettingOne() throws {
    let (old, new) = try (entry(1, "Bo"), entry(2, "Bo"))
    #expect(throws: Failure.self) { try PeerNaming.peer(named: "Bo", among: [old, new]) }
    let label = "Bo (\(new.record.id.short))"
    #expect(try PeerNaming.peer(named: label, among: [old, new]) == new.record.id)
    let forgotten = try entry(1, "Bo", isForgotten: true)
    #expect(try PeerNaming.peer(named: "bo ", among: [forgotten, new]) == new.record.id)
    #expect(try PeerNaming.peer(named: "Bo", among: [forgotten]) == old.record.id)
  }

  @Test @Network func aPeerStaysForgottenThroughARestartUntilItLinksAgain() async throws {
    try await World.runPaired { world, alice, bob, _ in
      await world.cut(alice, bob)
      await alice.request { [id = bob.id] in try await $0.peers.forget(id.rawValue) }
      try await world.crash(alice)
      #expect(alice.context.peers.record(of: bob.id)?.isForgotten == true)
      await world.link(alice, bob)
      #expect(alice.context.peers.record(of: bob.id)?.isForgotten == false)
    }
  }
}
