import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore
import FoundationEssentials

/// What is remembered of a peer across restarts.
struct PeerRecord: Equatable, Sendable {
  let id: PeerID
  var name: DisplayName
  var info = DiscoveryInfo()
  var isTrusted = false
  var isBlocked = false
  /// It has turned an invitation down, so none is sent to it unasked.
  var hasDeclined = false
  var givenAddress: HostAndPort?
  var lastAddress: HostAndPort?
  var lastSeen: Date?

  static func all(in connection: Connection) throws -> [PeerRecord] {
    try connection.rows(
      """
      SELECT id, name, info, trusted, blocked, declined, given_address, last_address, last_seen
      FROM peers ORDER BY rowid
      """
    ) { row in
      func address(_ text: String?) -> HostAndPort? {
        text.flatMap { HostAndPort($0, defaultPort: 0) }
      }
      return try PeerRecord(
        id: row.next(), name: row.next(), info: DiscoveryInfo(wireBytes: row.next()),
        isTrusted: row.next(), isBlocked: row.next(), hasDeclined: row.next(),
        givenAddress: address(row.next()), lastAddress: address(row.next()), lastSeen: row.next())
    }
  }

  func save(in connection: Connection) throws {
    try connection.run(
      """
      INSERT OR REPLACE INTO peers
        (rowid, id, name, info, trusted, blocked, declined, given_address, last_address, last_seen)
      VALUES (
        (SELECT rowid FROM peers WHERE id = \(id)), \(id), \(name), \(info.wireBytes), \(isTrusted),
        \(isBlocked), \(hasDeclined), \(givenAddress?.description), \(lastAddress?.description),
        \(lastSeen))
      """)
  }
}
