/// Tasks that wait until something has happened to the thing that `Key` names.
@Network
package final class Waiters<Key: Hashable & Sendable> {
  private var waiting: [Key: [Int: CheckedContinuation<Void, Never>]] = [:]
  private var lastTicket = 0

  package nonisolated init() {}

  /// Returns once `key` is woken, the time is up or the task is cancelled, whichever comes first.
  package func wait(for key: Key, atMost limit: Duration) async {
    guard limit > .zero, !Task.isCancelled else { return }
    lastTicket += 1
    let ticket = lastTicket
    let alarm = Alarm()
    alarm.set(after: limit) { self.release(key, ticket) }
    defer { alarm.cancel() }
    await withTaskCancellationHandler {
      await withCheckedContinuation { waiting[key, default: [:]][ticket] = $0 }
    } onCancel: {
      Network.post { self.release(key, ticket) }
    }
  }

  /// Waits until `isDone`, which is asked again each time that `key` is woken.
  package func wait(for key: Key, atMost limit: Duration, until isDone: () -> Bool) async {
    let deadline = ContinuousClock.now + limit
    while !isDone(), !Task.isCancelled, .now < deadline {
      await wait(for: key, atMost: deadline - .now)
    }
  }

  package func wake(_ key: Key) {
    for continuation in (waiting.removeValue(forKey: key) ?? [:]).values { continuation.resume() }
  }

  private func release(_ key: Key, _ ticket: Int) {
    waiting[key]?.removeValue(forKey: ticket)?.resume()
    if waiting[key]?.isEmpty == true { waiting[key] = nil }
  }
}
