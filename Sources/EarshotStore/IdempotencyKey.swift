import EarshotModels
import FoundationEssentials

/// A caller's promise that requests with the same key are one request, sent again.
///
/// Look it up and record it in the write that does the work, so that both happen or neither.
package struct IdempotencyKey: Hashable, Sendable {
  private static let lifetime = Duration.seconds(86_400)

  package let key: String
  /// A digest of all that makes the request what it is.
  package let request: [UInt8]

  package init(_ key: String, request: [UInt8]) {
    self.key = key
    self.request = request
  }

  /// What `record` was given for this key within the last day.
  package func earlierAnswer(in connection: Connection) throws -> [UInt8]? {
    let found = try connection.rows(
      """
      SELECT request, answer FROM idempotency_keys
      WHERE key = \(key) AND created_at > \(Self.oldestKept)
      """
    ) { (request: try $0.next([UInt8].self), answer: try $0.next([UInt8].self)) }
    guard let earlier = found.first else { return nil }
    guard earlier.request == request else {
      throw Problem.conflict(
        "idempotency_key_reused",
        "The Idempotency-Key \(key.quoted) was used for a different request. Use a new key.")
    }
    return earlier.answer
  }

  package func record(answer: [UInt8], in connection: Connection) throws {
    try connection.run("DELETE FROM idempotency_keys WHERE created_at <= \(Self.oldestKept)")
    try connection.run(
      "INSERT INTO idempotency_keys VALUES (\(key), \(request), \(answer), \(Date.now))")
  }

  private static var oldestKept: Date { .now + (.zero - lifetime) }
}
