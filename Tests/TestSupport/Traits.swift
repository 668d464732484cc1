import Foundation
import Testing

/// Gives each test a `TestNetwork` of its own, takes it down afterwards, and prints the logs of its
/// processes if the test failed.
package struct EndToEndTrait: TestTrait, SuiteTrait, TestScoping {
  /// Swift Testing starts every test at once, which would starve the gateways of processor time.
  private static let turnstile = Turnstile(
    places: ProcessInfo.processInfo.environment["EARSHOT_TEST_JOBS"].flatMap { Int($0) }
      ?? 3 * ProcessInfo.processInfo.activeProcessorCount)

  package var isRecursive: Bool { true }

  package func provideScope(
    for test: Test, testCase: Test.Case?,
    performing body: @concurrent @Sendable () async throws -> Void
  ) async throws {
    await Self.turnstile.enter()
    let network = TestNetwork()
    let noticingIssues = IssueHandlingTrait.compactMapIssues { issue in
      network.noteFailure()
      return issue
    }
    var thrown: (any Error)?
    do {
      try await TestNetwork.$running.withValue(network) {
        try await noticingIssues.provideScope(for: test, testCase: testCase, performing: body)
      }
    } catch {
      network.noteFailure()
      thrown = error
    }
    await network.takeDown(after: test.name)
    await Self.turnstile.leave()
    if let thrown { throw thrown }
  }
}

extension Trait where Self == EndToEndTrait {
  /// For every suite or test that uses `TestGateway` or `TestHost`. Give it no `.timeLimit`, which
  /// would count the wait for its turn.
  package static var endToEnd: Self { Self() }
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
  package static var needsRoot: Self {
    let users = try? String(contentsOfFile: "/proc/self/uid_map", encoding: .utf8)
    return .enabled(
      if: geteuid() == 0 && users?.contains("\(UInt32.max)") == true, "It needs root.")
  }

  /// For a test that needs a program which `Scripts/test` installs, and plain `swift test` may lack.
  package static func needs(_ program: String) -> Self {
    .enabled(
      if: Programs.find(program) != nil, "It needs \(program), which Scripts/test installs.")
  }
}

/// Lets in a fixed number at a time, in the order in which they came.
private actor Turnstile {
  private var places: Int
  private var queue: [CheckedContinuation<Void, Never>] = []

  init(places: Int) {
    self.places = max(places, 1)
  }

  func enter() async {
    guard places > 0 else { return await withCheckedContinuation { queue.append($0) } }
    places -= 1
  }

  func leave() {
    if queue.isEmpty { places += 1 } else { queue.removeFirst().resume() }
  }
}
