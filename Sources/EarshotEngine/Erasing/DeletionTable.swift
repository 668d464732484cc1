import EarshotDomain
import EarshotModels
import EarshotStore
import FoundationEssentials

/// Deletes some of one session's messages or transfers, the oldest first.
struct DeletionTable {
  /// Which rows to delete.
  struct Selection: Sendable {
    enum Kind: Sendable { case messages, transfers }

    let kind: Kind
    let session: SessionID
    /// On a row of `messages` or of `transfers`.
    let condition: SQL
    /// A position before which all of them lie. It is worked out once, and not for each slice.
    var bound: SQL = "\(Int64.max)"

    fileprivate var table: SQL { kind == .messages ? "messages" : "transfers" }

    /// A transfer is deleted only once it has settled.
    fileprivate var rows: SQL {
      let isSettled: SQL = kind == .messages ? "1" : "finished_at IS NOT NULL"
      return "\(table) WHERE session = \(session) AND \(isSettled) AND (\(condition))"
    }
  }

  struct Slice: Sendable {
    let deleted: Set<SendID>
    let lastPosition: Int64
    let hasWithdrawn: Bool
    let revision: Int64
  }

  let connection: Connection

  /// Nil if nothing is selected.
  func lastPosition(of selection: Selection) throws -> Int64? {
    try connection.value(
      "SELECT position FROM \(selection.rows) AND position < \(selection.bound) ORDER BY position DESC LIMIT 1"
    )
  }

  /// Deletes up to `limit` rows within `range`. Nil if there was none.
  func deleteSlice(of selection: Selection, in range: ClosedRange<Int64>, limit: Int) throws
    -> Slice?
  {
    let size: SQL = selection.kind == .messages ? "length(body)" : "length(summary)"
    let found = try connection.rows(
      """
      SELECT position, \(size) FROM \(selection.rows)
        AND position BETWEEN \(range.lowerBound) AND \(range.upperBound)
      ORDER BY position LIMIT \(limit)
      """
    ) { try (position: $0.next(Int64.self), size: $0.next(Int.self)) }
    guard let first = found.first?.position,
      let last = found.lastOfSlice(totalling: ErasureTable.sliceBytes, \.size)?.position
    else { return nil }
    let rows: SQL = "\(selection.rows) AND position BETWEEN \(first) AND \(last)"
    let hasWithdrawn =
      try selection.kind == .messages
      && connection.value("SELECT EXISTS (SELECT 1 FROM \(rows) AND \(Self.isQueued))") == true
    let deleted =
      try selection.kind == .messages
      ? deleteMessages(rows, in: selection.session) : deleteTransfers(rows, in: selection.session)
    try ErasureTable(connection: connection).markUnpurged()
    return Slice(
      deleted: Set(deleted), lastPosition: last, hasWithdrawn: hasWithdrawn,
      revision: try RetentionTable(connection: connection).advanceRevision(of: selection.session))
  }

  /// A condition on a row of `messages`.
  static let isQueued: SQL =
    "EXISTS (SELECT 1 FROM deliveries WHERE message = position AND state = 'queued')"

  private func deleteMessages(_ rows: SQL, in session: SessionID) throws -> [SendID] {
    try addTombstones(
      "id, session, sender, 'message', position, 1 FROM \(rows) AND received_at IS NOT NULL",
      kind: "message", in: session, keeping: SendWindow.countLimit)
    return try connection.rows("DELETE FROM \(rows) RETURNING id") { .message(try $0.next()) }
  }

  private func deleteTransfers(_ rows: SQL, in session: SessionID) throws -> [SendID] {
    try addTombstones(
      "id, session, peer, 'transfer', finished_at, state = 'completed' FROM \(rows) AND source IS NULL",
      kind: "transfer", in: session, keeping: TransferStore.maxLivePerPeer)
    let landed = try connection.rows(
      "SELECT path, max(finished_at) FROM \(rows) AND path IS NOT NULL GROUP BY path"
    ) { try (path: $0.next(String.self), at: $0.next(Date.self)) }
    let deleted = try connection.rows("DELETE FROM \(rows) RETURNING id") {
      SendID.transfer(try $0.next())
    }
    // `TransferTable.latest` would now name an earlier transfer as the owner of the file at that path.
    for (path, date) in landed {
      let isSuperseded: Bool? = try connection.value(
        "SELECT EXISTS (SELECT 1 FROM transfers WHERE path = \(path) AND finished_at > \(date))")
      if isSuperseded != true {
        try connection.run("UPDATE transfers SET path = NULL WHERE path = \(path)")
      }
    }
    return deleted
  }

  /// Records what is deleted, so that a sender's repeat is not stored again. Each sender's latest
  /// `count` are enough, since it never has more than that without an answer.
  private func addTombstones(_ values: SQL, kind: String, in session: SessionID, keeping count: Int)
    throws
  {
    let senders = try connection.rows(
      "INSERT OR REPLACE INTO tombstones SELECT \(values) RETURNING sender"
    ) { try $0.next(PeerID.self) }
    for sender in Set(senders) {
      let own: SQL =
        "tombstones WHERE session = \(session) AND sender = \(sender) AND kind = \(kind)"
      try connection.run(
        "DELETE FROM \(own) AND rank < (SELECT rank FROM \(own) ORDER BY rank DESC LIMIT 1 OFFSET \(count))"
      )
    }
  }
}
