import EarshotModels
import EarshotRuntime
import Testing

@Suite @Network struct StallTests {
  @Test func aTransferThatDoesNotMoveSaysWhatItWaitsFor() async throws {
    try await World.runPaired { world, alice, bob, pair in
      try world.makeFile("big", count: 600_000)
      world.network.bulkAllowance = 300_000
      let id = try #require(await alice.send("big", in: pair))
      try await world.settle()
      await world.pass(.seconds(1))
      try await world.settle()
      #expect(await bob.current(id)?.stall == nil)
      await world.pass(.seconds(20))
      for end in [alice, bob] { #expect(await end.current(id)?.stall?.code == "waiting_for_peer") }
      #expect(await bob.current(id)?.bytesPerSecond == 0)

      world.network.bulkAllowance = .max
      try await world.finish(id, at: alice, bob)
      #expect(await bob.current(id).map { $0.state == .completed && $0.stall == nil } == true)
    }
  }

  @Test func emptyFilesThatKeepComingAreNoStall() async throws {
    try await World.runPaired { world, alice, bob, pair in
      for number in 0..<1000 { try world.folder.write("tree/\(number)", "") }
      world.network.bulkAllowance = 0
      let id = try #require(await alice.send("tree", in: pair))
      for _ in 0..<4 {
        world.network.bulkAllowance = 5000
        try await world.settle()
        await world.pass(.seconds(6))
      }
      #expect(await bob.current(id).map { $0.state == .running && $0.stall == nil } == true)
    }
  }

  @Test func connectionsThatKeepStallingFailTheTransferWithThatCause() async throws {
    try await World.runPaired { world, alice, bob, pair in
      try world.makeFile("big", count: 600_000)
      world.network.bulkAllowance = 0
      let id = try #require(await alice.send("big", in: pair))
      for _ in 0..<4 {
        try await world.settle()
        #expect(alice[id]?.state.isSettled == false)
        await world.pass(.seconds(12))
        world.network.severBulkLinks()
      }
      try await world.finish(id, at: alice, bob)
      #expect(bob[id]?.error?.code == "link_stalled")
    }
  }

  @Test func aLinkThatNeverCarriesAWholePieceStillFinishesAFile() async throws {
    try await World.runPaired { world, alice, bob, pair in
      let content = try world.makeFile("big", count: 600_000)
      await world.cut(alice, bob)
      let id = try #require(await alice.send("big", in: pair))
      for _ in 0..<12 where bob[id]?.state != .completed {
        world.network.bulkAllowance = 60_000
        await world.link(alice, bob)
        try await world.settle()
        await world.cut(alice, bob)
      }
      #expect(bob.received("big") == content)
    }
  }
}
