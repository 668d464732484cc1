import Foundation
import TestSupport
import Testing

/// Each test repeats a send with the fault one disk operation later each time, until the send
/// finishes before the fault.
@Suite(.endToEnd) struct CrashPointTests {
  private struct Pair {
    let injector: DiskFaultInjector
    let alice: TestGateway
    let bob: TestGateway
    let session: String

    var victim: TestGateway { injector.gateway }

    init(victim: String, lacking: [String] = []) async throws {
      injector = try await DiskFaultInjector(in: victim, lacking: lacking)
      let other = try await TestGateway.start(victim == "bob" ? "alice" : "bob")
      (alice, bob) = victim == "bob" ? (other, injector.gateway) : (injector.gateway, other)
      session = try await alice.pair(with: bob)
      // Otherwise the first round alone would have this extra `mkdir` step.
      try await bob.shell("mkdir -p downloads")
    }

    func attempt(_ kind: SendAttempt.Kind, round: Int) async throws -> SendAttempt {
      try await alice.see(bob, "connected")
      try await bob.see(alice, "connected")
      return SendAttempt(
        kind: kind, alice: alice, bob: bob, session: session, name: "round-\(round)")
    }
  }

  private static let mostSteps = 100

  /// Earlier steps run on several threads and in any order. From the sync of the content on, each
  /// follows the last, so counting from there misses none.
  @Test(arguments: [SendAttempt.Kind.file, .folder])
  func aReceiverThatIsKilledAtAnyStepOfFinishingEndsWithOneCopy(kind: SendAttempt.Kind) async throws
  {
    // A file is taken away while Bob is down, and a folder is left where it has landed.
    let steps = try await killAtEachStep(
      of: kind, in: Pair(victim: "bob"), from: "sync", collecting: kind == .file)
    // A folder's index is written too.
    #expect(steps.subtracting(["write"]) == ["sync", "commit", "report", "rename", "unlink"])
  }

  @Test(.long, arguments: [SendAttempt.Kind.file, .folder], ["commit", "mkdir"])
  func aReceiverThatIsKilledAtAnEarlierStepEndsWithOneCopy(kind: SendAttempt.Kind, first: String)
    async throws
  {
    let steps = try await killAtEachStep(of: kind, in: Pair(victim: "bob"), from: first)
    #expect(steps.isSuperset(of: [first, "report"]))
  }

  @Test(.long) func aKillWhileAFileIsMovedByHardLinkLeavesOneCopy() async throws {
    let pair = try await Pair(victim: "bob", lacking: ["noreplace"])
    let steps = try await killAtEachStep(of: .file, in: pair, from: "rename", collecting: false)
    #expect(steps.contains("link"))
  }

  @Test(arguments: [SendAttempt.Kind.file, .upload])
  func aSenderThatIsKilledAtAnyStepSendsOneCopy(kind: SendAttempt.Kind) async throws {
    let steps = try await killAtEachStep(of: kind, in: Pair(victim: "alice"), from: "write")
    #expect(steps.isSuperset(of: ["write", "commit", "report"]))
  }

  @Test(arguments: ["alice", "bob"])
  func aMessageArrivesOnceWhateverStepAKillFollows(victim: String) async throws {
    #expect(
      try await killAtEachStep(of: .message, in: Pair(victim: victim)) == ["commit", "report"])
  }

  @Test(arguments: ["alice", "bob"], [false, true])
  func bothEndsAgreeWhicheverCommitFindsTheDiskFull(victim: String, isKilled: Bool) async throws {
    let pair = try await Pair(victim: victim)
    var outcomes: Set<Bool> = []
    var step = 1
    for round in 1...Self.mostSteps {
      let attempt = try await pair.attempt(victim == "bob" ? .file : .upload, round: round)
      try await pair.injector.set(to: .fill, atStep: step)
      var hasArrived = false
      if let id = try await attempt.send() { hasArrived = try await attempt.outcome(of: id) }
      let collected = try attempt.collect()
      if isKilled { try await pair.victim.kill() }
      let hasFired = try pair.injector.clear() != nil
      if isKilled { try await pair.victim.start() }
      try await attempt.expectAgreement(thatItArrived: hasArrived, collected: collected)
      if hasFired {
        outcomes.insert(hasArrived)
      } else if outcomes.contains(true) {
        return #expect(hasArrived && outcomes.contains(false))
      }
      // Writes share a commit by chance, so the last commit can slip by and be tried for again.
      step += hasFired ? 1 : -1
    }
    Issue.record("No transfer got through.")
  }

  @Test func whatAFullDiskKeptFromBeingStoredIsStoredOnceThereIsRoom() async throws {
    let pair = try await Pair(victim: "bob")
    try await pair.injector.set(to: .fill, atStep: 1)
    try await pair.alice.patch("/self", ["name": "alicia"])
    try await pair.alice.post("/sessions/\(pair.session)/leave")
    try await pair.bob.wait(for: "/sessions/\(pair.session)", toBe: "ended")
    try await pair.alice.stop()
    try await pair.bob.wait(for: "/peers/\(pair.alice.id)") { $0.route == .null }
    #expect(try await pair.bob.request("PATCH", "/self", ["browsing": true]).status == 507)
    _ = try pair.injector.clear()
    try await eventually("Bob's store has caught up") {
      try await pair.bob.shell(
        "sqlite3 data/earshot.db 'SELECT end_reason FROM sessions; SELECT name FROM peers'")
        == "left\nalicia"
    }
  }

  /// Returns the names of the steps at which the victim died.
  private func killAtEachStep(
    of kind: SendAttempt.Kind, in pair: Pair, from first: String = "any", collecting: Bool = true
  )
    async throws -> Set<String>
  {
    var steps: [String] = []
    for step in 1...Self.mostSteps {
      let attempt = try await pair.attempt(kind, round: step)
      try await pair.injector.set(to: .kill, atStep: step, from: first)
      let isOver = Guarded(false)
      async let hasArrived = {
        defer { isOver.withLock { $0 = true } }
        let hasArrived = try await attempt.outcome(of: #require(await attempt.send()))
        // What is cleared up afterwards has its steps too.
        try await pair.alice.waitUntilCleanedUp()
        return hasArrived
      }()
      try await eventually("it is through, or the gateway dead") {
        isOver.withLock { $0 } || !pair.victim.process.isRunning
      }
      let fatalStep = try pair.injector.clear()
      var collected = 0
      if let fatalStep {
        steps.append(fatalStep)
        #expect(try await pair.victim.process.wait().status == 128 + SIGKILL)
        if collecting { collected = try attempt.collect() }
        try await pair.victim.start()
      }
      #expect(try await hasArrived)
      try await attempt.expectAgreement(thatItArrived: true, collected: collected)
      guard fatalStep == nil else { continue }
      print("\(pair.victim.name), \(kind): killed at \(steps.count) steps, \(steps)")
      return Set(steps)
    }
    throw TestFailure("Nothing got through in \(Self.mostSteps) steps.")
  }
}
