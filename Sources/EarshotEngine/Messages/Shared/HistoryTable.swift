import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotStore

/// The rows of one group's shared history. Every entry's parents are there before it.
struct HistoryTable {
  /// What the rules need of an entry that is stored.
  struct Node {
    let author: PeerID
    let number: Int64
    /// The position of the latest message sent from here among it and its ancestors, or 0.
    let ownPosition: Int64
    let isHead: Bool
  }

  /// Where the body of an entry is kept.
  enum Visibility {
    /// In `messages`, unless the entry is empty.
    case shown
    case hidden
    /// Hidden until the roster has its author.
    case withheld
  }

  /// One row of the log, without its body.
  struct LogLine {
    let cursor: Int64
    let id: MessageID
    let author: PeerID
    let number: Int64
    let isFork: Bool
    let ownPosition: Int64
  }

  let connection: Connection
  let session: SessionID

  // MARK: The graph

  func node(_ id: MessageID) throws -> Node? {
    try connection.rows(
      """
      SELECT author, number, own_position, is_head FROM history_entries
      WHERE id = \(id) AND +session = \(session)
      """
    ) { try Node(author: $0.next(), number: $0.next(), ownPosition: $0.next(), isHead: $0.next()) }
    .first
  }

  /// The oldest ones.
  func heads(limit: Int) throws -> [MessageID] {
    try connection.rows(
      """
      SELECT id FROM history_entries INDEXED BY history_heads
      WHERE session = \(session) AND is_head ORDER BY cursor LIMIT \(limit)
      """
    ) { try $0.next() }
  }

  func lastCursor() throws -> Int64 {
    try connection.value(
      "SELECT cursor FROM history_entries WHERE session = \(session) ORDER BY cursor DESC LIMIT 1")
      ?? 0
  }

  func summary() throws -> HistorySummary {
    let heads = try heads(limit: HistorySummary.headLimit + 1)
    return HistorySummary(
      session: session, last: try lastCursor(),
      heads: heads.count > HistorySummary.headLimit ? nil : heads)
  }

  func insert(_ verified: VerifiedEntry, ownPosition: Int64, as visibility: Visibility) throws {
    let (entry, seal) = (verified.entry, verified.entry.seal)
    for parent in seal.parents {
      try connection.run("UPDATE history_entries SET is_head = 0 WHERE id = \(parent) AND is_head")
    }
    let isHighest =
      try connection.run(
        """
        INSERT INTO history_members (session, peer, number, latest)
        VALUES (\(session), \(verified.author), \(seal.number), \(verified.id))
        ON CONFLICT DO UPDATE SET number = excluded.number, latest = excluded.latest
        WHERE excluded.number > number
        """) > 0
    try connection.run(
      """
      INSERT INTO history_entries (id, session, cursor, author, number, is_head, is_fork,
        is_withheld, own_position, sent_at, kind, key, parents, signature, body_digest, hidden_body)
      VALUES (\(verified.id), \(session), \(try lastCursor() + 1), \(verified.author),
        \(seal.number), 1, \(!isHighest), \(visibility == .withheld), \(ownPosition), \(entry.sentAt),
        \(Int(entry.kind.rawValue)), \(seal.key), \(seal.parents.encoded), \(seal.signature),
        \(verified.bodyDigest), \(visibility == .shown ? nil : entry.body))
      """)
  }

  // MARK: Reading entries

  func log(after cursor: Int64, limit: Int) throws -> [LogLine] {
    try connection.rows(
      """
      SELECT cursor, id, author, number, is_fork, own_position FROM history_entries
      WHERE session = \(session) AND cursor > \(cursor) ORDER BY cursor LIMIT \(limit)
      """
    ) {
      try LogLine(
        cursor: $0.next(), id: $0.next(), author: $0.next(), number: $0.next(), isFork: $0.next(),
        ownPosition: $0.next())
    }
  }

  func entry(_ id: MessageID) throws -> HistoryEntry? {
    try connection.rows(
      """
      SELECT key, number, parents, signature, entries.sent_at, kind, coalesce(hidden_body, body)
      FROM history_entries AS entries LEFT JOIN messages USING (id) WHERE entries.id = \(id)
      """
    ) { row in
      let (seal, sentAt) = try (Self.seal(in: &row), row.next(Int64.self))
      guard let kind = UInt8(exactly: try row.next(Int.self)).flatMap(HistoryEntry.Kind.init) else {
        throw StoreError.damaged("an entry of a shared history is of no known kind")
      }
      let body = try row.next([UInt8]?.self)
      return HistoryEntry(
        seal: seal, sentAt: sentAt, kind: kind, body: kind == .empty ? [] : body ?? [])
    }.first
  }

  /// Nil unless the message is part of the shared history.
  func seal(of id: MessageID) throws -> HistoryEntry.Seal? {
    try connection.rows(
      "SELECT key, number, parents, signature FROM history_entries WHERE id = \(id)", Self.seal
    ).first
  }

  private static func seal(in row: inout Row) throws -> HistoryEntry.Seal {
    try HistoryEntry.Seal(
      key: row.next(), number: row.next(), parents: [MessageID](encoded: row.next()),
      signature: row.next())
  }

  // MARK: Withheld messages

  /// The oldest one by any of `authors`.
  func firstWithheld(by authors: Set<PeerID>) throws -> (id: MessageID, author: PeerID)? {
    let withheld: SQL =
      "history_entries INDEXED BY history_withheld WHERE session = \(session) AND is_withheld"
    guard try connection.value("SELECT 1 FROM \(withheld) LIMIT 1", as: Int.self) != nil else {
      return nil
    }
    return try authors.flatMap { author in
      try connection.rows(
        "SELECT cursor, id FROM \(withheld) AND author = \(author) ORDER BY rowid LIMIT 1"
      ) { try (cursor: $0.next(Int64.self), id: $0.next(MessageID.self), author: author) }
    }.min { $0.cursor < $1.cursor }.map { ($0.id, $0.author) }
  }

  func release(_ id: MessageID, isShown: Bool) throws {
    try connection.run(
      """
      UPDATE history_entries SET is_withheld = 0, hidden_body = iif(\(isShown), NULL, hidden_body)
      WHERE id = \(id)
      """)
  }

  // MARK: Erasing

  /// Deletes up to `limit` of the newest entries, and about `bytes` at most. False if there was none.
  func deleteSlice(limit: Int, bytes: Int) throws -> Bool {
    try connection.run("DELETE FROM history_members WHERE session = \(session)")
    let rows = try connection.rows(
      """
      SELECT cursor, coalesce(length(hidden_body), 0) FROM history_entries
      WHERE session = \(session) ORDER BY cursor DESC LIMIT \(limit)
      """
    ) { try (cursor: $0.next(Int64.self), size: $0.next(Int.self)) }
    guard let oldest = rows.lastOfSlice(totalling: bytes, \.size) else { return false }
    try connection.run(
      "DELETE FROM history_entries WHERE session = \(session) AND cursor >= \(oldest.cursor)")
    return true
  }

  /// An erasure that failed half-way leaves entries without `history_members`, and with wrong heads.
  /// If the group is joined again they are dropped, and fetched anew.
  func dropRemainsOfErasure() throws {
    try connection.run(
      """
      DELETE FROM history_entries WHERE session = \(session)
        AND NOT EXISTS (SELECT 1 FROM history_members WHERE session = \(session))
      """)
  }
}
