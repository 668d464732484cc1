import EarshotIO
import EarshotModels

/// Lets a few requests to send run at once, and never two with the same idempotency key.
///
/// So a repeat that overtakes its original waits for it, and then gets the same answer.
@Network
final class RequestGate {
  /// Each has a thread and buffers.
  private static let mostRequests = 32

  private let turns = Waiters<Bool>()
  private var requests = 0
  private var keysInUse: Set<String> = []

  /// Waits for the request's turn. Unless this throws, `leave` has to follow.
  func enter(with key: RepeatGuard?) async throws(Problem) {
    func mayStart() -> Bool {
      requests < Self.mostRequests && !(key.map { keysInUse.contains($0.text) } ?? false)
    }
    await turns.wait(for: true, atMost: .seconds(60), until: mayStart)
    guard mayStart() else { throw requests < Self.mostRequests ? .keyInUse : .tooManyUploads }
    requests += 1
    if let key { keysInUse.insert(key.text) }
  }

  func leave(with key: RepeatGuard?) {
    requests -= 1
    if let key { keysInUse.remove(key.text) }
    turns.wake(true)
  }
}

extension Problem {
  fileprivate static let keyInUse = conflict(
    "idempotency_key_in_use",
    "A request with this Idempotency-Key is still under way. Try again when it has ended.")
  fileprivate static let tooManyUploads = tooMany(
    "too_many_uploads", "Too many uploads are under way. Try again when some have ended.")
}
