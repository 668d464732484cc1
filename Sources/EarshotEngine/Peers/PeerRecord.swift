import EarshotDomain
import EarshotModels
import EarshotStore
import EarshotSystem
import FoundationEssentials

/// What is remembered of a peer across restarts.
struct PeerRecord: Equatable, Sendable {
  let id: PeerID
  var name: DisplayName
  var info = DiscoveryInfo()
  var isTrusted = false
  var isBlocked = false
  /// The blocked peer that brought it into a group, if that is why it is blocked.
  var blockedThrough: PeerID?
  /// The owner has unblocked it, so it inherits no block.
  var wasUnblocked = false
  /// It has turned an invitation down, so none is sent to it unasked.
  var hasDeclined = false
  var givenAddress: HostAndPort?
  var lastAddress: HostAndPort?
  var lastSeen: Date?
  /// It was forgotten while away. Until it links again, `PeerNaming` prefers others of its name.
  var isForgotten = false
  /// Nil for a gateway.
  var device: DeviceTraits?

  static func all(in connection: Connection) throws -> [PeerRecord] {
    try connection.rows(
      """
      SELECT id, name, info, trusted, blocked, blocked_through, unblocked, declined,
        given_address, last_address, last_seen, forgotten, protocol, encrypted, authenticated
      FROM peers ORDER BY rowid
      """
    ) { row in
      func address(_ text: String?) -> HostAndPort? {
        text.flatMap { HostAndPort($0, defaultPort: 0) }
      }
      return try PeerRecord(
        id: row.next(), name: row.next(), info: row.nextStored(),
        isTrusted: row.next(), isBlocked: row.next(), blockedThrough: row.next(),
        wasUnblocked: row.next(), hasDeclined: row.next(),
        givenAddress: address(row.next()), lastAddress: address(row.next()), lastSeen: row.next(),
        isForgotten: row.next(),
        device: row.next(String?.self).map {
          try DeviceTraits(
            speaking: .init(rawValue: $0), isEncrypted: row.next(), isAuthenticated: row.next())
        })
    }
  }

  func save(in connection: Connection) throws {
    try connection.run(
      """
      INSERT OR REPLACE INTO peers
        (rowid, id, name, info, trusted, blocked, blocked_through, unblocked, declined,
          given_address, last_address, last_seen, forgotten, protocol, encrypted, authenticated)
      VALUES (
        (SELECT rowid FROM peers WHERE id = \(id)), \(id), \(name), \(Stored(info)), \(isTrusted),
        \(isBlocked), \(blockedThrough), \(wasUnblocked), \(hasDeclined),
        \(givenAddress?.description), \(lastAddress?.description), \(lastSeen), \(isForgotten),
        \(device?.protocolName.rawValue), \(device?.isEncrypted), \(device?.isAuthenticated))
      """)
  }
}
