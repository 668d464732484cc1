package struct TimeoutError: Error, CustomStringConvertible {
  package let limit: Duration

  package init(limit: Duration) { self.limit = limit }

  package var description: String { "No answer within \(limit.components.seconds) s" }
}

/// Runs `work`, and cancels it if it takes longer than `limit`.
package func withTimeout<Value: Sendable>(
  _ limit: Duration, _ work: @escaping @Sendable @isolated(any) () async throws -> Value
) async throws -> Value {
  try await withThrowingTaskGroup { group in
    group.addTask(operation: work)
    group.addTask {
      guard await pause(for: limit) else { throw CancellationError() }
      throw TimeoutError(limit: limit)
    }
    defer { group.cancelAll() }
    guard let value = try await group.next() else { throw CancellationError() }
    return value
  }
}

/// Sleeps, and tells whether the task may go on: false once it has been cancelled.
@discardableResult
package func pause(for duration: Duration, isolation: isolated (any Actor)? = #isolation) async
  -> Bool
{
  let timer = Locked<Int?>(nil)
  await withTaskCancellationHandler {
    _ = isolation  // Keeps the closure on the caller's executor.
    await withCheckedContinuation { continuation in
      timer.withLock { timer in
        guard !Task.isCancelled else { return continuation.resume() }
        timer = EventLoop.shared.schedule(at: .now + duration) { continuation.resume() }
      }
    }
  } onCancel: {
    timer.withLock { $0 }.flatMap(EventLoop.shared.unschedule)?()
  }
  return !Task.isCancelled
}

/// One timer on the network actor. Setting it again replaces the earlier setting.
@Network
package final class Alarm {
  private var timer: Int?
  /// Tells a setting that was replaced just as it became due.
  private var setting = 0

  package nonisolated init() {}

  deinit { if let timer { EventLoop.shared.unschedule(timer) } }

  package var isSet: Bool { timer != nil }

  package func set(after delay: Duration, _ action: @escaping @Network () -> Void) {
    set(at: .now + delay, action)
  }

  package func set(at deadline: ContinuousClock.Instant, _ action: @escaping @Network () -> Void) {
    cancel()
    timer = EventLoop.shared.schedule(
      at: deadline,
      Network.onLoopThread { [weak self, setting] in
        guard let self, self.setting == setting else { return }
        timer = nil
        action()
      })
  }

  package func cancel() {
    setting += 1
    if let timer = timer.take() { EventLoop.shared.unschedule(timer) }
  }
}
