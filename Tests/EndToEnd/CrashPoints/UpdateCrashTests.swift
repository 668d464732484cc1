import Foundation
import TestSupport
import Testing

/// Updates between real processes, which are killed just before a disk operation.
@Suite(.endToEnd) struct UpdateCrashTests {
  private static let disks = [[], ["links", "seconds"]]

  private func startUpdate(
    of name: String, from alice: TestGateway, in session: String, key: String
  )
    async throws -> String
  {
    let body: DynamicJSON = ["path": alice.folder[name], "update": true]
    let answer: TestResponse = try await eventually("Alice answers") {
      try await alice.request(
        "POST", "/sessions/\(session)/transfers", body, headers: ["Idempotency-Key": key])
    }
    try #require(answer.status == 201, "\(answer.text)")
    return try "/transfers/\(answer.json.items[0].id)"
  }

  /// Returns the completed transfer, and the step at which the victim was killed, if it came to that.
  private func update(
    _ name: String, from alice: TestGateway, in session: String, killing victim: DiskFaultInjector,
    atStep step: Int, from first: String, whileDown: () throws -> Void
  ) async throws -> (transfer: DynamicJSON, fatalStep: String?) {
    try await victim.set(to: .kill, atStep: step, from: first)
    let isOver = Guarded(false)
    async let transfer = {
      defer { isOver.withLock { $0 = true } }
      return try await alice.settle(
        startUpdate(of: name, from: alice, in: session, key: UUID().uuidString))
    }()
    try await eventually("it is through, or the gateway dead") {
      isOver.withLock { $0 } || !victim.gateway.process.isRunning
    }
    let fatalStep = try victim.clear()
    if fatalStep != nil {
      _ = try await victim.gateway.process.wait()
      try whileDown()
      try await victim.gateway.start()
    }
    return (try await transfer, fatalStep)
  }

  @Test(arguments: disks, ["a.txt", "tree"])
  func aReceiverThatIsKilledAtAnyStepOfAMergeEndsWithEachVersionOnce(
    lacking: [String], name: String
  )
    async throws
  {
    let (alice, victim) = try await (
      TestGateway.start("alice"), DiskFaultInjector(in: "bob", lacking: lacking)
    )
    let session = try await alice.pair(with: victim.gateway)
    let downloads = victim.gateway.folder["downloads"]
    let paths = name == "tree" ? ["tree/a", "tree/sub/b"] : [name]
    var steps: Set<String> = []
    for path in paths { try alice.folder.write(path, "0") }
    try await alice.settle(startUpdate(of: name, from: alice, in: session, key: "first"))
    for step in 1...100 {
      for path in paths { try alice.folder.write(path, "\(step)") }
      let (transfer, fatalStep) = try await update(
        name, from: alice, in: session, killing: victim, atStep: step, from: "link"
      ) {
        let found = try BackupLedger.contents(of: downloads)
        for path in paths {
          #expect(["\(step - 1)", "\(step)"].contains(found[path]))
        }
      }
      let found = try BackupLedger.contents(of: downloads)
      #expect(
        found.filter { !$0.key.hasPrefix(".") }
          == Dictionary(uniqueKeysWithValues: paths.map { ($0, "\(step)") }))
      #expect(found.count == paths.count * (step + 1) && Set(found.values).count == step + 1)
      #expect(
        transfer.conflicts == 0 && transfer.replaced.int == paths.count,
        "\(step): \(transfer)")
      guard let fatalStep else { break }
      steps.insert(fatalStep)
    }
    #expect(steps.isSuperset(of: ["link", "sync", "rename", "commit", "report"]))
  }

  @Test(arguments: zip(disks, [1, 2] as [UInt64]))
  func noVersionIsLostThroughRandomEditsAndKillsAtBothEnds(lacking: [String], seed: UInt64)
    async throws
  {
    try await editAndKill(rounds: 12, lacking: lacking, seed: seed)
  }

  @Test(.long, arguments: disks, 3...6 as ClosedRange<UInt64>)
  func noVersionIsLostThroughManyMore(lacking: [String], seed: UInt64) async throws {
    try await editAndKill(rounds: 100, lacking: lacking, seed: seed)
  }

  private func editAndKill(rounds: Int, lacking: [String], seed: UInt64) async throws {
    let ends = try await [
      DiskFaultInjector(in: "alice"), DiskFaultInjector(in: "bob", lacking: lacking),
    ]
    let (alice, bob) = (ends[0].gateway, ends[1].gateway)
    let session = try await alice.pair(with: bob)
    var ledger = try BackupLedger(
      source: alice.folder["tree"], downloads: bob.folder["downloads"], seed: seed)
    var kills = [0, 0]
    for round in 0..<rounds {
      try ledger.changeSource(times: 10)
      try ledger.changeCopy(times: 2)
      // Two of three kills hit the receiver, and most of those its merge.
      let end = min(round % 3, 1)
      let first =
        end == 0 ? "any" : ["any", "link", "rename"].randomElement(using: &ledger.random)!
      let step = Int.random(in: 1...(end == 0 ? 10 : 16), using: &ledger.random)
      _ = try await update(
        "tree", from: alice, in: session, killing: ends[end], atStep: step, from: first
      ) {
        kills[end] += 1
        // Bob may still be at work while Alice is down.
        guard end == 1 else { return try ledger.changeSource(times: 1) }
        #expect(try ledger.faults() == [], "round \(round)")
        try ledger.changeCopy(times: 1)
      }
      #expect(try ledger.faults() == [], "round \(round)")
      let last = try await alice.settle(
        startUpdate(of: "tree", from: alice, in: session, key: "\(round)"))
      let skipped = last.skipped.array.compactMap(\.path.string)
      let faults = try ledger.faults() + ledger.missing().filter { !skipped.contains($0) }
      #expect(faults == [], "round \(round)")
      #expect(last.skipped.array.allSatisfy { $0.reason == "symlink" && lacking.contains("links") })
    }
    #expect(kills.allSatisfy { $0 > 0 })
  }
}
