import Foundation
import Testing

/// Gives each test a `TestNetwork` of its own, takes it down afterwards, and prints the logs of its
/// processes if the test failed.
package struct EndToEndTrait: TestTrait, SuiteTrait, TestScoping {
  /// Swift Testing starts every test at once, which would starve the gateways of processor time.
  private static let semaphore = AsyncSemaphore(
    places: ProcessInfo.processInfo.environment["EARSHOT_TEST_JOBS"].flatMap { Int($0) }
      ?? 3 * ProcessInfo.processInfo.activeProcessorCount)

  package var isRecursive: Bool { true }

  package func provideScope(
    for test: Test, testCase: Test.Case?,
    performing body: @concurrent @Sendable () async throws -> Void
  ) async throws {
    await Self.semaphore.enter(alone: test.traits.contains { $0 is HeavyTrait })
    let network = TestNetwork()
    let noticingIssues = IssueHandlingTrait.compactMapIssues { issue in
      network.noteFailure()
      return issue
    }
    var thrown: (any Error)?
    do {
      try await TestNetwork.$running.withValue(network) {
        try await noticingIssues.provideScope(for: test, testCase: testCase) {
          try await Self.aheadOfOtherTests(body)
        }
      }
    } catch {
      network.noteFailure()
      thrown = error
    }
    await network.takeDown(after: test.name)
    await Self.semaphore.leave()
    if let thrown { throw thrown }
  }

  /// A test's proxy, phone or peer must answer real gateways within their real deadlines. At the
  /// usual priority it would queue for a thread behind every test that only computes.
  private static func aheadOfOtherTests(_ body: @concurrent @Sendable () async throws -> Void)
    async throws
  {
    try await withoutActuallyEscaping(body) { body in
      try await withThrowingTaskGroup { group in
        group.addTask(priority: .high) { try await body() }
        try await group.waitForAll()
      }
    }
  }
}

extension Trait where Self == EndToEndTrait {
  /// For every suite or test that uses `TestGateway` or `TestHost`. Give it no `.timeLimit`, which
  /// would count the wait for its turn.
  package static var endToEnd: Self { Self() }
}

/// The mark by which `EndToEndTrait` knows to run a test alone. See `.heavy`.
package struct HeavyTrait: TestTrait {}

extension Trait where Self == HeavyTrait {
  /// For an end-to-end test that runs dozens of gateways, or keeps one busy for long. It runs with
  /// no other beside it, whose gateways and phones would be starved past their real deadlines.
  package static var heavy: Self { Self() }
}

extension Trait where Self == ConditionTrait {
  /// For a test of the longer suite.
  package static var long: Self {
    .enabled(
      if: ProcessInfo.processInfo.environment["EARSHOT_LONG_TESTS"] == "1",
      "It belongs to the longer suite: set EARSHOT_LONG_TESTS=1.")
  }

  /// For a test that loads a library into the gateway which ThreadSanitizer cannot start with.
  package static var unsanitized: Self {
    .enabled(if: Programs.sanitizerOptions == nil, "It cannot run under ThreadSanitizer.")
  }

  /// For a test that needs what a user namespace lacks, such as a second user.
  package static var needsRoot: Self { .enabled(if: Programs.isRoot, "It needs root.") }

  /// For a test that needs a program which `Scripts/test` installs, and plain `swift test` may lack.
  package static func needs(_ program: String) -> Self {
    .enabled(
      if: Programs.find(program) != nil, "It needs \(program), which Scripts/test installs.")
  }
}
