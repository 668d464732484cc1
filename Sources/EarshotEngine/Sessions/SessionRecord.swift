import EarshotModels
import EarshotProtocol
import EarshotStore
import FoundationEssentials

/// What is stored of a session beside its roster.
struct SessionRecord: Sendable {
  struct End: Sendable {
    let time: Date
    let by: PeerID
    let reason: Session.EndReason
    /// The others who were in it then.
    let members: [PeerID]
  }

  let id: SessionID
  let kind: Session.Kind
  let name: DisplayName?
  let createdAt: Date
  var end: End?

  static func all(in connection: Connection) throws -> [SessionRecord] {
    try connection.rows(
      """
      SELECT id, kind, name, created_at, ended_at, ended_by, end_reason, last_members
      FROM sessions ORDER BY position
      """
    ) { row in
      var record = try SessionRecord(
        id: row.next(), kind: row.next(), name: row.next(), createdAt: row.next())
      record.end = try row.next(Date?.self).map {
        try End(time: $0, by: row.next(), reason: row.next(), members: .init(wireBytes: row.next()))
      }
      return record
    }
  }

  func roster(in connection: Connection) throws -> [RosterEntry] {
    try connection.rows(
      "SELECT entry FROM roster_entries WHERE session = \(id) ORDER BY position"
    ) { try RosterEntry(wireBytes: $0.next()) }
  }

  /// Writes the record, and its roster if one is given.
  ///
  /// Both go in one write, so no crash leaves them at odds. The roster is written whole, since one
  /// who joins again gets it anew, in the inviter's order.
  func save(roster: [RosterEntry]?, in connection: Connection) throws {
    try connection.run(
      """
      INSERT INTO sessions (id, kind, name, created_at) VALUES (\(id), \(kind), \(name), \(createdAt))
      ON CONFLICT (id) DO NOTHING
      """)
    try connection.run(
      """
      UPDATE sessions SET ended_at = \(end?.time), ended_by = \(end?.by),
        end_reason = \(end?.reason), last_members = \(end?.members.wireBytes)
      WHERE id = \(id)
      """)
    guard let roster else { return }
    try connection.run("DELETE FROM roster_entries WHERE session = \(id)")
    for entry in roster {
      try connection.run(
        "INSERT INTO roster_entries (session, entry) VALUES (\(id), \(entry.wireBytes))")
    }
  }
}

extension Session.Kind: SQLConvertible {}
extension Session.EndReason: SQLConvertible {}
