import EarshotModels
import EarshotProtocol
import EarshotStore

/// The messages that this gateway has turned down.
///
/// A sender that misses the receipt offers its message again, by when the disk may have room.
/// Taking it then would put it behind later ones, so a refusal is recorded with the next message
/// that is stored, and stands from then on.
struct RefusalTable {
  struct Refusal: Sendable {
    let message: MessageID
    let cause: Failure
  }

  /// No older message can still be without its receipt.
  static let keptPerPeer = SendWindow.countLimit

  let connection: Connection

  func record(_ refusals: [Refusal], of peer: PeerID) throws {
    guard !refusals.isEmpty else { return }
    for refusal in refusals {
      try connection.run(
        """
        INSERT OR IGNORE INTO refused_messages (peer, id, cause)
        VALUES (\(peer), \(refusal.message), \(refusal.cause.wireBytes))
        """)
    }
    try connection.run(
      """
      DELETE FROM refused_messages WHERE position IN (
        SELECT position FROM refused_messages WHERE peer = \(peer)
        ORDER BY position DESC LIMIT -1 OFFSET \(Self.keptPerPeer))
      """)
  }

  func cause(of message: MessageID, from peer: PeerID) throws -> Failure? {
    try connection.value(
      "SELECT cause FROM refused_messages WHERE peer = \(peer) AND id = \(message)",
      as: [UInt8].self
    ).map(Failure.init(wireBytes:))
  }
}
