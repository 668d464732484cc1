import EarshotSystem

/// Stands in for a helper thread that is always ahead of the one that it helps. A `SimulatedThread`
/// would always be behind, and nothing that it prefetches would be used.
final class InstantThread: WorkQueue {
  func post(_ work: @escaping @Sendable () -> Void) { work() }

  func drain() async -> Bool { false }
}
