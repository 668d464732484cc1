import EarshotDomain
import EarshotModels
import EarshotStore
import FoundationEssentials

/// One row of the `sessions` table.
struct SessionRecord: Sendable {
  struct End: Sendable {
    let time: Date
    let by: PeerID
    let reason: Session.EndReason
    /// The host has removed this gateway.
    let isRemoval: Bool
  }

  let id: SessionID
  let kind: Session.Kind
  let name: DisplayName?
  let createdAt: Date
  /// Nil for the owner's.
  var app: AppName?
  /// Nil unless it is a hosted group.
  var hosting: Hosting?
  var history = Session.History.own
  /// The others who are in it, or who were when it ended. Versions up to 0.2.0 stored none for an
  /// open session, so the native driver sets them from its roster at each start.
  var members: [PeerID]
  var end: End?
  /// The graces that had not ended when the record last changed.
  var graces: [Grace] = []

  static func all(in connection: Connection) throws -> [SessionRecord] {
    try connection.rows(
      """
      SELECT id, kind, name, created_at, app, last_members, graces, history, host, joining, talk,
        ended_at, ended_by, end_reason, was_removed
      FROM sessions ORDER BY position
      """
    ) { row in
      var record = try SessionRecord(
        id: row.next(), kind: row.next(), name: row.next(), createdAt: row.next(), app: row.next(),
        members: row.next([UInt8]?.self).map([PeerID].init(encoded:)) ?? [])
      record.graces =
        try row.next([UInt8]?.self).map([Stored<Grace>].init(encoded:))?.map(\.value) ?? []
      record.history = try row.next()
      let hosted: (PeerID?, Session.Joining?, Session.Talk?) = try (
        row.next(), row.next(), row.next()
      )
      if case (let host?, let joining?, let talk?) = hosted {
        record.hosting = Hosting(host: host, joining: joining, talk: talk)
      }
      record.end = try row.next(Date?.self).map {
        try End(time: $0, by: row.next(), reason: row.next(), isRemoval: row.next())
      }
      return record
    }
  }

  func save(in connection: Connection) throws {
    try connection.run(
      """
      INSERT INTO sessions (id, kind, name, created_at, app, host, history)
      VALUES (\(id), \(kind), \(name), \(createdAt), \(app), \(hosting?.host), \(history))
      ON CONFLICT (id) DO NOTHING
      """)
    try connection.run(
      """
      UPDATE sessions SET ended_at = \(end?.time), ended_by = \(end?.by),
        end_reason = \(end?.reason), last_members = \(members.encoded),
        graces = \(graces.map(Stored.init).encoded), was_removed = \(end?.isRemoval == true),
        joining = \(hosting?.joining), talk = \(hosting?.talk)
      WHERE id = \(id)
      """)
  }
}

extension Session.Kind: SQLConvertible {}
extension Session.EndReason: SQLConvertible {}
extension Session.Joining: SQLConvertible {}
extension Session.Talk: SQLConvertible {}
extension Session.History: SQLConvertible {}
