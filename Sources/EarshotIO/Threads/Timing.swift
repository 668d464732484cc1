package struct TimeoutError: Error, CustomStringConvertible {
  package let limit: Duration

  package var description: String { "No answer within \(limit.components.seconds) s" }
}

/// Runs `work`, and cancels it if it takes longer than `limit`.
package func withTimeout<Value: Sendable>(
  _ limit: Duration, _ work: @escaping @Sendable @isolated(any) () async throws -> Value
) async throws -> Value {
  try await withThrowingTaskGroup { group in
    group.addTask(operation: work)
    group.addTask {
      try await Task.sleep(for: limit)
      throw TimeoutError(limit: limit)
    }
    defer { group.cancelAll() }
    guard let value = try await group.next() else { throw CancellationError() }
    return value
  }
}

/// Sleeps, and tells whether the task may go on: false once it has been cancelled.
@discardableResult
package func pause(for duration: Duration) async -> Bool {
  do {
    try await Task.sleep(for: duration)
    return true
  } catch {
    return false
  }
}

/// One timer on the network actor. Setting it again replaces the earlier setting.
@Network
package final class Alarm {
  private var task: Task<Void, Never>?

  package nonisolated init() {}

  deinit { task?.cancel() }

  package func set(after delay: Duration, _ action: @escaping @Network () -> Void) {
    task?.cancel()
    task = Task {
      if await pause(for: delay), !Task.isCancelled { action() }
    }
  }

  package func cancel() { task.take()?.cancel() }
}
