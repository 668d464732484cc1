import Foundation
import TestSupport
import Testing

/// A dozen faults, unless `Scripts/soak` asks for more.
@Suite(.endToEnd) struct SoakTests {
  private let environment = ProcessInfo.processInfo.environment

  @Test func nothingThatWasAcceptedIsLostAndNothingLeaks() async throws {
    let count = try #require(Int(environment["EARSHOT_SOAK_FAULTS"] ?? "\(Fault.dozen)"))
    let seed = try #require(UInt64(environment["EARSHOT_SOAK_SEED"] ?? "1"))
    var random = SeededRandom(seed: seed)
    let plan = Fault.plan(count: count, using: &random)
    report("Soak with seed \(seed): \(count) faults")

    let fleet = try await Fleet(historyMegabytes: 8 + count / 10)
    let ledger = Ledger()
    let traffic = Traffic(in: fleet, ledger: ledger)
    try await traffic.warmUp()
    try await fleet.waitUntilIdle()
    let before = try await Footprint.steady(in: fleet)

    report("The gateways are ready.")
    do {
      try await traffic.flow(seed: random.next()) {
        try await Saboteur(fleet: fleet, ledger: ledger).carryOut(plan)
        report("The last fault is over.")
      }
      try await fleet.waitUntilIdle()
      try await traffic.collect()
    } catch {
      for entry in await ledger.faults.suffix(20) { report("\(entry.from) \(entry.fault)") }
      throw error
    }
    report("The gateways are idle.")
    // Before the audit, whose long lists would count as memory.
    let after = try await Footprint.all(in: fleet, returningTo: before)
    report("What they hold is measured.")
    let audit = try await Audit(of: fleet, against: ledger)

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
    let findings = Footprint.leaks(in: after, since: before) + audit.breaches
    for finding in findings.prefix(30) { Issue.record("\(finding)") }
    report("\(findings.count) things are wrong.")
    #expect(audit.outcomes["messages delivered"] != nil)
    #expect(audit.outcomes["transfers completed"] != nil)
  }
}
