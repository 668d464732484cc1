import EarshotModels
import EarshotProtocol
import EarshotStore
import FoundationEssentials

/// How each sent message stands with each recipient. The rows that are queued are the outbox.
struct DeliveryTable {
  struct Delivery: Sendable {
    let peer: PeerID
    let state: Message.Delivery
    let error: Failure?
  }

  /// A delivery that has just left the outbox, or has turned out to have arrived after all.
  struct Change: Sendable {
    let peer: PeerID
    let message: Message
    let bytesFreed: Int
  }

  let connection: Connection

  /// What a message counts against the outbox's limit. Empty ones take room too.
  static func size(of envelope: Envelope) -> Int { max(envelope.body.count, 256) }

  func insert(_ delivery: Delivery, of position: Int64, size: Int) throws {
    try connection.run(
      """
      INSERT INTO deliveries (message, peer, state, size, deadline, error)
      VALUES (\(position), \(delivery.peer), \(delivery.state), \(size), \(Date.now + Limits.absence),
        \(delivery.error?.wireBytes))
      """)
  }

  func deliveries(of position: Int64) throws -> [Delivery] {
    try connection.rows(
      "SELECT peer, state, iif(state = 'failed', error, NULL) FROM deliveries WHERE message = \(position)"
    ) {
      try Delivery(
        peer: $0.next(), state: $0.next(),
        error: $0.next([UInt8]?.self).map(Failure.init(wireBytes:)))
    }
  }

  func queuedBytes() throws -> [PeerID: Int] {
    let sums = try connection.rows(
      "SELECT peer, sum(size) FROM deliveries INDEXED BY outbox WHERE state = 'queued' GROUP BY peer"
    ) { (try $0.next(PeerID.self), try $0.next(Int.self)) }
    return Dictionary(sums, uniquingKeysWith: +)
  }

  /// The oldest messages for `peer` past `cursor`, as many as there is room for.
  func backlog(
    for peer: PeerID, after cursor: Int64, room: (count: Int, bytes: Int)
  ) throws -> (messages: [SendWindow.Sent], isAll: Bool) {
    let positions = try connection.rows(
      """
      SELECT message FROM deliveries INDEXED BY outbox
      WHERE state = 'queued' AND peer = \(peer) AND message > \(cursor)
      ORDER BY message LIMIT \(room.count + 1)
      """
    ) { try $0.next(Int64.self) }
    var messages: [SendWindow.Sent] = []
    var bytes = 0
    for position in positions.prefix(room.count) where bytes < room.bytes {
      guard let envelope = try MessageTable(connection: connection).envelope(at: position) else {
        continue
      }
      bytes += envelope.body.count
      messages.append((position, envelope))
    }
    return (messages, messages.count == positions.count)
  }

  /// Marks a delivery as done, or as failed if there is an `error`.
  func settle(
    _ sent: SendWindow.Sent, from sender: PeerID, to peer: PeerID, error: Failure?
  ) throws -> Change? {
    func move(from old: SQL) throws -> Bool {
      try connection.run(
        """
        UPDATE deliveries SET state = \(error == nil ? Message.Delivery.delivered : .failed),
          error = \(error?.wireBytes)
        WHERE message = \(sent.position) AND peer = \(peer) AND state = \(old)
        """) > 0
    }
    let wasQueued = try move(from: "'queued'")
    guard try wasQueued || error == nil && move(from: "'failed'") else { return nil }
    var message = Message(sent.envelope, from: sender, mode: .reliable, receivedAt: nil)
    message.setDeliveries(try deliveries(of: sent.position))
    return Change(
      peer: peer, message: message, bytesFreed: wasQueued ? Self.size(of: sent.envelope) : 0)
  }

  /// Brings forward the deadline of what is queued for `peer` in `session`.
  func hurry(to peer: PeerID, in session: SessionID, by deadline: Date, cause: Failure) throws {
    try connection.run(
      """
      UPDATE deliveries INDEXED BY outbox SET deadline = \(deadline), error = \(cause.wireBytes)
      WHERE state = 'queued' AND peer = \(peer) AND deadline > \(deadline)
        AND (SELECT session FROM messages WHERE position = message) = \(session)
      """)
  }

  /// Fails some of the deliveries whose deadline has passed. If none has, tells when the next one is.
  func failOverdue() throws -> (changes: [Change], next: Date?) {
    let overdue = try connection.rows(
      """
      SELECT message, peer, error, size FROM deliveries INDEXED BY outbox
      WHERE state = 'queued' AND deadline <= \(Date.now) LIMIT 500
      """
    ) {
      (
        try $0.next(Int64.self), try $0.next(PeerID.self), try $0.next([UInt8]?.self),
        try $0.next(Int.self)
      )
    }
    var changes: [Change] = []
    var bytes = 0
    for (position, peer, cause, size) in overdue where bytes < SendWindow.byteLimit {
      bytes += size
      guard let row = try MessageTable(connection: connection).row(at: position) else { continue }
      let error = try cause.map(Failure.init(wireBytes:)) ?? .absentTooLong
      if let change = try settle((position, row.envelope), from: row.sender, to: peer, error: error)
      {
        changes.append(change)
      }
    }
    guard changes.isEmpty else { return (changes, nil) }
    let next: Date?? = try connection.value(
      "SELECT min(deadline) FROM deliveries INDEXED BY outbox WHERE state = 'queued'")
    return ([], next ?? nil)
  }
}

extension Message.Delivery: SQLConvertible {}

extension Failure {
  fileprivate static let absentTooLong = Failure(
    "recipient_absent", "The recipient stayed away for seven days. Send it again once it is back.")
}
