import Foundation
import TestSupport
import Testing

/// Each test sends again and again, with the fault one step later each time, until it comes too late.
@Suite(.endToEnd) struct CrashPointTests {
  private struct Pair {
    let tripwire: Tripwire
    let alice: TestGateway
    let bob: TestGateway
    let session: String

    var victim: TestGateway { tripwire.gateway }

    init(victim: String, lacking: [String] = []) async throws {
      tripwire = try await Tripwire(in: victim, lacking: lacking)
      let other = try await TestGateway.start(victim == "bob" ? "alice" : "bob")
      (alice, bob) = victim == "bob" ? (other, tripwire.gateway) : (tripwire.gateway, other)
      session = try await alice.pair(with: bob)
      // So that making it is no step of the first round alone.
      try await bob.shell("mkdir -p downloads")
    }

    func errand(_ kind: Errand.Kind, round: Int) async throws -> Errand {
      try await alice.see(bob, "connected")
      try await bob.see(alice, "connected")
      return Errand(kind: kind, alice: alice, bob: bob, session: session, name: "round-\(round)")
    }
  }

  private static let mostSteps = 100

  /// Earlier steps run on several threads and in any order. From the sync of the content on, each
  /// follows the last, so counting from there misses none.
  @Test(arguments: [Errand.Kind.file, .folder])
  func aReceiverThatIsKilledAtAnyStepOfFinishingEndsWithOneCopy(kind: Errand.Kind) async throws {
    // A file is taken away while Bob is down, and a folder is left where it has landed.
    let steps = try await killAtEachStep(
      of: kind, in: Pair(victim: "bob"), from: "sync", collecting: kind == .file)
    #expect(steps == ["sync", "commit", "report", "rename", "unlink"])
  }

  @Test(.long, arguments: [Errand.Kind.file, .folder], ["commit", "mkdir"])
  func aReceiverThatIsKilledAtAnEarlierStepEndsWithOneCopy(kind: Errand.Kind, first: String)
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

  @Test(arguments: [Errand.Kind.file, .upload])
  func aSenderThatIsKilledAtAnyStepSendsOneCopy(kind: Errand.Kind) async throws {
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
      let errand = try await pair.errand(victim == "bob" ? .file : .upload, round: round)
      try await pair.tripwire.set(to: .fill, atStep: step)
      var hasArrived = false
      if let id = try await errand.send() { hasArrived = try await errand.outcome(of: id) }
      let collected = try errand.collect()
      if isKilled { try await pair.victim.kill() }
      let hasTripped = try pair.tripwire.clear() != nil
      if isKilled { try await pair.victim.start() }
      try await errand.expectAgreement(thatItArrived: hasArrived, collected: collected)
      if hasTripped {
        outcomes.insert(hasArrived)
      } else if outcomes.contains(true) {
        return #expect(hasArrived && outcomes.contains(false))
      }
      // Writes share a commit by chance, so the last commit can slip by and be tried for again.
      step += hasTripped ? 1 : -1
    }
    Issue.record("No transfer got through.")
  }

  @Test func whatAFullDiskKeptFromBeingStoredIsStoredOnceThereIsRoom() async throws {
    let pair = try await Pair(victim: "bob")
    try await pair.tripwire.set(to: .fill, atStep: 1)
    try await pair.alice.patch("/self", ["name": "alicia"])
    try await pair.alice.post("/sessions/\(pair.session)/leave")
    try await pair.bob.wait(for: "/sessions/\(pair.session)", toBe: "ended")
    try await pair.alice.stop()
    try await pair.bob.wait(for: "/peers/\(pair.alice.id)") { $0.route == .null }
    #expect(try await pair.bob.request("PATCH", "/self", ["browsing": true]).status == 507)
    _ = try pair.tripwire.clear()
    try await eventually("Bob's store has caught up") {
      try await pair.bob.shell(
        "sqlite3 data/earshot.db 'SELECT end_reason FROM sessions; SELECT name FROM peers'")
        == "left\nalicia"
    }
  }

  /// Returns the names of the steps at which the victim died.
  private func killAtEachStep(
    of kind: Errand.Kind, in pair: Pair, from first: String = "any", collecting: Bool = true
  )
    async throws -> Set<String>
  {
    var steps: [String] = []
    for step in 1...Self.mostSteps {
      let errand = try await pair.errand(kind, round: step)
      try await pair.tripwire.set(to: .kill, atStep: step, from: first)
      let isOver = Guarded(false)
      async let hasArrived = {
        defer { isOver.withLock { $0 = true } }
        let hasArrived = try await errand.outcome(of: #require(await errand.send()))
        // What is cleared up afterwards has its steps too.
        try await pair.alice.waitUntilTidy()
        return hasArrived
      }()
      try await eventually("it is through, or the gateway dead") {
        isOver.withLock { $0 } || !pair.victim.process.isRunning
      }
      let fatalStep = try pair.tripwire.clear()
      var collected = 0
      if let fatalStep {
        steps.append(fatalStep)
        #expect(try await pair.victim.process.wait().status == 128 + SIGKILL)
        if collecting { collected = try errand.collect() }
        try await pair.victim.start()
      }
      #expect(try await hasArrived)
      try await errand.expectAgreement(thatItArrived: true, collected: collected)
      guard fatalStep == nil else { continue }
      print("\(pair.victim.name), \(kind): killed at \(steps.count) steps, \(steps)")
      return Set(steps)
    }
    throw TestFailure("Nothing got through in \(Self.mostSteps) steps.")
  }
}
