import EarshotDomain
import EarshotModels
import EarshotStore
import FoundationEssentials

/// How each sent message stands with each recipient. The rows that are queued are the outbox.
struct DeliveryTable {
  struct Delivery: Sendable {
    let peer: PeerID
    let state: Message.Delivery
    let error: Failure?
  }

  /// A delivery that is no longer queued, or one that had failed and has now got a late receipt.
  struct Change: Sendable {
    let peer: PeerID
    let message: Message
    let bytesFreed: Int
  }

  let connection: Connection

  func insert(
    _ delivery: Delivery, of sent: SendWindow.Sent, app: AppName?, at now: RunningTime
  ) throws {
    try connection.run(
      """
      INSERT INTO deliveries (message, peer, state, size, deadline, error, app, expires_at)
      VALUES (\(sent.position), \(delivery.peer), \(delivery.state), \(sent.envelope.quotaBytes),
        \(now + Limits.absence), \(delivery.error.map(Stored.init)), \(app),
        \(sent.envelope.expiresAt))
      """)
  }

  func deliveries(of position: Int64) throws -> [Delivery] {
    try connection.rows(
      "SELECT peer, state, iif(state = 'failed', error, NULL) FROM deliveries WHERE message = \(position)"
    ) {
      try Delivery(
        peer: $0.next(), state: $0.next(),
        error: $0.next(Stored?.self)?.value)
    }
  }

  func queuedBytes() throws -> [Flow: Int] {
    let sums = try connection.rows(
      """
      SELECT peer, app, sum(size) FROM deliveries INDEXED BY outbox WHERE state = 'queued'
      GROUP BY peer, app
      """
    ) { try (Flow($0.next(), $0.next()), $0.next(Int.self)) }
    return Dictionary(sums, uniquingKeysWith: +)
  }

  /// The oldest messages of the flow past the window's cursor and up to `last`, as many as the
  /// window has room for. Those whose `ttl` is over at `date` are left out.
  func backlog(of flow: Flow, for window: SendWindow, through last: Int64, at date: Date) throws
    -> (messages: [SendWindow.Sent], isAll: Bool)
  {
    let room = window.room
    let queued = try connection.rows(
      """
      SELECT message, expires_at FROM deliveries INDEXED BY outbox
      WHERE state = 'queued' AND peer = \(flow.peer) AND app IS \(flow.app)
        AND message > \(window.cursor) AND message <= \(last)
        AND (expires_at IS NULL OR expires_at > \(date))
      ORDER BY message LIMIT \(room.count + 1)
      """
    ) { try (position: $0.next(Int64.self), expiresAt: $0.next(Int64?.self)) }
    var messages: [SendWindow.Sent] = []
    var bytes = 0
    for (position, expiresAt) in queued.prefix(room.count) where bytes < room.bytes {
      guard var envelope = try MessageTable(connection: connection).envelope(at: position) else {
        continue
      }
      envelope.expiresAt = expiresAt
      bytes += envelope.body.count
      messages.append((position, envelope))
    }
    return (messages, messages.count == queued.count)
  }

  /// Marks a delivery as done, or as failed if there is an `error`.
  func settle(
    _ sent: SendWindow.Sent, from sender: PeerID, to peer: PeerID, error: Failure?
  ) throws -> Change? {
    func move(from old: SQL) throws -> Bool {
      try connection.run(
        """
        UPDATE deliveries SET state = \(error == nil ? Message.Delivery.delivered : .failed),
          error = \(error.map(Stored.init))
        WHERE message = \(sent.position) AND peer = \(peer) AND state = \(old)
        """) > 0
    }
    let wasQueued = try move(from: "'queued'")
    guard try wasQueued || error == nil && move(from: "'failed'") else { return nil }
    var message = Message(sent.envelope, from: sender, mode: .reliable, receivedAt: nil)
    message.setDeliveries(try deliveries(of: sent.position))
    return Change(
      peer: peer, message: message, bytesFreed: wasQueued ? sent.envelope.quotaBytes : 0)
  }

  /// Moves the deadline of the queued deliveries that `drain` covers, unless it is earlier already.
  func bringForward(to drain: DrainDeadline) throws {
    let toPeer: SQL = drain.peer.map { "peer = \($0)" } ?? "1"
    try connection.run(
      """
      UPDATE deliveries INDEXED BY outbox SET deadline = \(drain.time), error = \(Stored(drain.cause))
      WHERE state = 'queued' AND \(toPeer) AND deadline > \(drain.time)
        AND (SELECT session FROM messages WHERE position = message) = \(drain.session)
      """)
  }

  /// Fails some of the deliveries whose deadline has passed. If none has, tells when the next one is.
  func failOverdue(at now: RunningTime) throws -> (changes: [Change], next: RunningTime?) {
    try failSome(by: "deadline", upTo: now, index: "outbox") { $0 ?? .absentTooLong }
  }

  /// The same for those whose `ttl` is over.
  func failExpired(at date: Date) throws -> (changes: [Change], next: Date?) {
    try failSome(by: "expires_at", upTo: date, index: "expiring") { _ in .expired }
  }

  /// `cause` is given the error that a drain has set, if one has.
  private func failSome<Time: SQLConvertible>(
    by column: SQL, upTo now: Time, index: SQL, cause: (Failure?) -> Failure
  ) throws -> (changes: [Change], next: Time?) {
    let queued: SQL =
      "deliveries INDEXED BY \(index) WHERE state = 'queued' AND \(column) IS NOT NULL"
    let overdue = try connection.rows(
      "SELECT message, peer, error, size FROM \(queued) AND \(column) <= \(now) LIMIT 500"
    ) {
      (
        try $0.next(Int64.self), try $0.next(PeerID.self), try $0.next(Stored<Failure>?.self),
        try $0.next(Int.self)
      )
    }
    var changes: [Change] = []
    var bytes = 0
    for (position, peer, drainCause, size) in overdue where bytes < SendWindow.byteLimit {
      bytes += size
      guard let row = try MessageTable(connection: connection).row(at: position) else { continue }
      let error = cause(drainCause?.value)
      if let change = try settle((position, row.envelope), from: row.sender, to: peer, error: error)
      {
        changes.append(change)
      }
    }
    guard changes.isEmpty else { return (changes, nil) }
    let next: Time?? = try connection.value("SELECT min(\(column)) FROM \(queued)")
    return ([], next ?? nil)
  }
}

extension DeliveryTable.Delivery {
  /// A new one: queued, or failed at once if there is a reason.
  init(to peer: PeerID, unless reason: Failure?) {
    self.init(peer: peer, state: reason == nil ? .queued : .failed, error: reason)
  }
}

extension Message.Delivery: SQLConvertible {}

extension Failure {
  static let expired = Failure("expired", "The message's ttl ended before it was delivered.")

  fileprivate static let absentTooLong = Failure(
    "recipient_absent", "The recipient stayed away for seven days. Send it again once it is back.")
}
