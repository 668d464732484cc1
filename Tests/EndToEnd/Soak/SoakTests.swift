import Foundation
import TestSupport
import Testing

/// One fault of each kind, unless `Scripts/soak` asks for more.
@Suite(.endToEnd) struct SoakTests {
  private let environment = ProcessInfo.processInfo.environment

  @Test func nothingThatWasAcceptedIsLostAndNothingLeaks() async throws {
    let count = try #require(Int(environment["EARSHOT_SOAK_FAULTS"] ?? "\(Fault.ciCount)"))
    let seed = try #require(UInt64(environment["EARSHOT_SOAK_SEED"] ?? "1"))
    var random = SeededRandom(seed: seed)
    report("Soak with seed \(seed): \(count) faults")

    let cluster = try await Cluster(historyMegabytes: 8 + count / 10)
    let plan = Fault.plan(count: count, among: cluster.gateways.map(\.name), using: &random)
    let ledger = Ledger()
    let workload = try await Workload(in: cluster, ledger: ledger, seed: random.next())
    try await cluster.waitUntilIdle()
    try await workload.warmUp()
    try await cluster.waitUntilIdle()
    let before = try await ResourceUsage.steady(in: cluster)

    report("The gateways are ready.")
    do {
      try await workload.run(seed: random.next()) {
        try await FaultInjector(cluster: cluster, ledger: ledger).run(plan)
        report("The last fault is over.")
      }
      try await cluster.waitUntilIdle()
      try await workload.checkAllThatHasLanded()
    } catch {
      for entry in await ledger.faults.suffix(20) { report("\(entry.from) \(entry.fault)") }
      throw error
    }
    report("The gateways are idle.")
    // Before the audit, whose long lists would count as memory.
    let after = try await ResourceUsage.all(in: cluster, returningTo: before)
    report("What they hold is measured.")
    let audit = try await Audit(of: cluster, against: ledger, phones: workload.phones)

    let kinds = Fault.Kind.allCases.map { kind in
      "\(plan.count { $0.kind == kind }) \(kind.rawValue)"
    }
    report("Faults: " + kinds.joined(separator: ", "))
    for (outcome, count) in audit.outcomes.sorted(by: <) { report("\(count) \(outcome)") }
    report("The slowest message took \(Int(audit.longestDelay)) s.")
    for name in before.keys.sorted() {
      report("\(name) began with \(before[name], default: "")")
      report("\(name) ended with \(after[name], default: "")")
    }
    let findings =
      try await ResourceUsage.leaks(in: after, since: before) + audit.violations
      + ResourceUsage.filesLeftAfterErasing(in: cluster)
    for finding in findings.prefix(30) { Issue.record("\(finding)") }
    report("\(findings.count) things are wrong.")
    #expect(audit.outcomes["messages delivered"] != nil)
    #expect(audit.outcomes["transfers completed"] != nil)
  }
}
