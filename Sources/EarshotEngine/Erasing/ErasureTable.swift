import EarshotModels
import EarshotStore

/// The `erasures` table, and the deletion of a session's rows.
struct ErasureTable {
  /// A slice ends once its rows come to this, so that the writes behind it wait only briefly.
  static let sliceBytes = 512 << 10

  let connection: Connection

  /// Call it once the files hold nothing of these sessions.
  func end(_ sessions: [SessionID]) throws {
    for session in sessions {
      try connection.run("DELETE FROM erasures WHERE session = \(session)")
    }
  }

  /// Records that rows of a session that stays have been deleted.
  func markUnpurged() throws {
    try connection.run("DELETE FROM unpurged")
    try connection.run("INSERT INTO unpurged DEFAULT VALUES")
  }

  /// What to give `markPurged` once the files hold nothing that has been deleted by now.
  func unpurged() throws -> Int64? { try connection.value("SELECT number FROM unpurged") }

  func markPurged(_ number: Int64?) throws {
    try connection.run("DELETE FROM unpurged WHERE number = \(number)")
  }

  /// The sessions whose erasure is unfinished, except those that have been joined again since.
  func interrupted() throws -> [SessionID] {
    try connection.rows(
      """
      SELECT session FROM erasures LEFT JOIN sessions ON id = session
      WHERE id IS NULL OR sessions.ended_at = erasures.ended_at
      """
    ) { try $0.next() }
  }

  /// The sessions whose rows are gone, and whose traces in the files have yet to be purged.
  func deleted() throws -> [SessionID] {
    try connection.rows(
      "SELECT session FROM erasures WHERE session NOT IN (SELECT id FROM sessions)"
    ) { try $0.next() }
  }

  /// Records the erasure, and deletes up to `limit` rows of history. False if there was none.
  ///
  /// The newest go first: they lie at the file's end, so it shrinks with few pages being moved.
  func deleteSlice(of session: SessionID, limit: Int) throws -> Bool {
    try connection.run(
      "INSERT OR REPLACE INTO erasures SELECT id, ended_at FROM sessions WHERE id = \(session)")
    // Before the messages, so that no entry is ever left without its body.
    let history = HistoryTable(connection: connection, session: session)
    if try history.deleteSlice(limit: limit, bytes: Self.sliceBytes) { return true }
    let tables: [(name: SQL, size: SQL)] = [
      ("messages", "length(body)"), ("transfers", "length(summary)"), ("idempotency_keys", "0"),
    ]
    for (table, size) in tables {
      let rows = try connection.rows(
        "SELECT rowid, \(size) FROM \(table) WHERE session = \(session) ORDER BY 1 DESC LIMIT \(limit)"
      ) { try (id: $0.next(Int64.self), size: $0.next(Int.self)) }
      guard let oldest = rows.lastOfSlice(totalling: Self.sliceBytes, \.size) else { continue }
      try connection.run(
        "DELETE FROM \(table) WHERE session = \(session) AND rowid >= \(oldest.id)")
      return true
    }
    return false
  }

  func deleteSession(_ id: SessionID) throws {
    try connection.run("DELETE FROM sessions WHERE id = \(id)")
  }

  /// A staging's row stays until its hidden folder is removed, but needs no file's name for that.
  func clearOrphanedStagings() throws {
    try connection.run(
      """
      UPDATE stagings SET checkpoint = \(Checkpoint().encoded), landing = NULL
      WHERE transfer NOT IN (SELECT id FROM transfers)
      """)
  }
}
