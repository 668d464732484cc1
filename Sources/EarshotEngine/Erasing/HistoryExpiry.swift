import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import FoundationEssentials

/// Deletes what has grown older than its session's `keepSeconds`. Age goes by the date, since a
/// message also grows old while the gateway is stopped. That is why it polls with a timer of its
/// own, and is no `ExpiringWork`, whose deadlines are in `RunningTime`.
@Network
final class HistoryExpiry {
  /// It looks ten times within the shortest `keepSeconds`, but keeps to these bounds.
  private static let interval = Duration.seconds(1)...Duration.seconds(60)

  private let context: EngineContext
  private let sessions: SessionStore
  private let deletions: Deletions
  private let receiveHook: ReceiveHook?
  private let timer: OneShotTimer
  /// When `timer` fires, if it is set.
  private var due: Instant

  init(
    _ context: EngineContext, sessions: SessionStore, deletions: Deletions,
    receiveHook: ReceiveHook?
  ) {
    self.context = context
    self.sessions = sessions
    self.deletions = deletions
    self.receiveHook = receiveHook
    timer = OneShotTimer(context.runtime)
    due = context.runtime.now
  }

  static func check(_ seconds: Int?, for session: SessionRecord) throws(Failure) {
    guard let seconds else { return }
    guard Limits.keepSeconds.contains(seconds) else {
      throw .invalid(
        "invalid_keep_seconds",
        "\"keepSeconds\" must be from 1 to \(Limits.keepSeconds.upperBound), which is ten years. "
          + "Give null to keep all.")
    }
    guard session.history == .own else { throw .historyShared }
  }

  /// Returns once all that is older has been deleted.
  func setKeepSeconds(_ seconds: Int?, of session: SessionID) async throws(Failure) {
    try await context.database.write {
      try RetentionTable(connection: $0).setKeepSeconds(seconds, of: session)
    }
    sessions.changeRetention(of: session) { $0.keepSeconds = seconds }
    schedule()
    try await deletions.delete(expired(in: session))
  }

  func start() { if shortestKeep != nil { expire() } }

  private var shortestKeep: Int? { sessions.retentions.values.compactMap(\.keepSeconds).min() }

  private func schedule() {
    guard let shortestKeep else { return timer.cancel() }
    let delay = min(
      max(.seconds(shortestKeep) / 10, Self.interval.lowerBound), Self.interval.upperBound)
    // `timer` is only brought forward, so that repeated calls of `setKeepSeconds` delay no expiry.
    guard !timer.isSet || context.runtime.now + delay < due else { return }
    due = context.runtime.now + delay
    timer.set(at: due) { [weak self] in self?.expire() }
  }

  private func expire() {
    context.runtime.spawn { [self] in
      do {
        try await deletions.delete(
          sessions.retentions.keys.sorted().flatMap(expired), isRoutine: true)
      } catch {
        Log.warning("Old history cannot be deleted yet: \(error)")
      }
      schedule()
    }
  }

  private func expired(in session: SessionID) -> [DeletionTable.Selection] {
    guard let seconds = sessions.retentions[session]?.keepSeconds else { return [] }
    let now = context.runtime.date
    let cutoff = now + .seconds(-seconds)
    // Messages lie in the order of their age, so the search ends at the first young one. One that is
    // dated in the future, by a clock that was wrong, holds up no others.
    let age: SQL = "coalesce(received_at, sent_at)"
    let firstYoung: SQL = """
      (SELECT position FROM messages WHERE session = \(session)
        AND \(age) > \(cutoff) AND \(age) <= \(now) ORDER BY position LIMIT 1)
      """
    let awaitsHook: SQL = """
      path IS NOT NULL AND EXISTS (SELECT 1 FROM settlings
        WHERE transfer = id AND settlings.position > \(receiveHook?.position ?? .max))
      """
    return [
      .init(
        kind: .messages, session: session,
        condition: "\(age) <= \(cutoff) AND NOT \(DeletionTable.isQueued)",
        bound: "coalesce(\(firstYoung), \(Int64.max))"),
      .init(
        kind: .transfers, session: session,
        condition: "finished_at <= \(cutoff) AND NOT (\(awaitsHook))"),
    ]
  }
}
