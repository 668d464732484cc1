import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore

/// A request's `Idempotency-Key`.
///
/// An upload's body is part of what makes it the same request, but is known only at its end. So the
/// key is looked up by the rest, and the body's fingerprint is kept with the answer.
struct RepeatGuard: Sendable {
  struct Answer: WireValue {
    let transfers: [TransferID]
    let fingerprint: [UInt8]

    init(transfers: [TransferID], fingerprint: [UInt8]) {
      self.transfers = transfers
      self.fingerprint = fingerprint
    }

    init(from reader: inout WireReader) throws(WireError) {
      try self.init(transfers: reader.read(), fingerprint: reader.read())
    }

    func write(to writer: inout WireWriter) { writer.write(transfers, fingerprint) }
  }

  private let key: IdempotencyKey

  init(_ key: IdempotencyKey) { self.key = key }

  var text: String { key.key }

  var reuse: Problem {
    .conflict(
      "idempotency_key_reused",
      "The Idempotency-Key \(text.quoted) was used for different files. Use a new key.")
  }

  func earlierAnswer(in connection: Connection) throws -> Answer? {
    try key.earlierAnswer(in: connection).map(Answer.init(wireBytes:))
  }

  func record(_ answer: Answer, in connection: Connection) throws {
    // A message may have taken the key while the upload arrived.
    guard try earlierAnswer(in: connection) == nil else { throw reuse }
    try key.record(answer: answer.wireBytes, in: connection)
  }
}
