import EarshotIO

/// Where one task waits for something that the library's thread brings about.
final class Wakeup: Sendable {
  private let waiter = Locked<CheckedContinuation<Void, Never>?>(nil)

  /// Whoever makes `isReady` true calls `wake()` afterwards. Throws if the task is cancelled first.
  func wait(isolation: isolated (any Actor)? = #isolation, until isReady: () -> Bool) async throws {
    while !isReady() {
      try Task.checkCancellation()
      await withTaskCancellationHandler {
        _ = isolation  // Keeps the closure on the caller's executor.
        await withCheckedContinuation { continuation in
          waiter.withLock { waiter in
            precondition(waiter == nil, "two tasks use one body")
            waiter = continuation
          }
          if isReady() || Task.isCancelled { wake() }
        }
      } onCancel: {
        wake()
      }
    }
  }

  func wake() { waiter.withLock { $0.take() }?.resume() }
}
