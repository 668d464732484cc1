import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotStore
import FoundationEssentials

/// The history of reliable messages.
struct MessageTable {
  /// A page ends early, with `more` set, once its bodies come to this.
  private static let pageBytes = 4 << 20

  let connection: Connection

  /// Returns the message's position, or nil if its ID is taken. `receivedAt` is nil on the sender.
  func insert(_ envelope: Envelope, from sender: PeerID, receivedAt: Date?) throws -> Int64? {
    let added = try connection.run(
      """
      INSERT INTO messages (id, session, sender, sent_at, received_at, is_text, body, recipients)
      VALUES (\(envelope.id), \(envelope.session), \(sender), \(envelope.sentAt), \(receivedAt),
        \(envelope.isText), \(envelope.body), \(envelope.recipients?.encoded))
      ON CONFLICT (id) DO NOTHING
      """)
    return added == 0 ? nil : connection.lastInsertedRow
  }

  func insert(sent envelope: Envelope, from me: PeerID) throws -> Int64 {
    guard let position = try insert(envelope, from: me, receivedAt: nil) else {
      throw StoreError.failed("a new message's ID is taken")
    }
    return position
  }

  /// Also of one that has been deleted, while its sender may offer it again.
  func sender(of id: MessageID) throws -> PeerID? {
    try connection.value(
      """
      SELECT sender FROM messages WHERE id = \(id)
      UNION ALL SELECT sender FROM tombstones WHERE id = \(id) AND kind = 'message'
      """)
  }

  func position(of id: MessageID) throws -> Int64? {
    try connection.value("SELECT position FROM messages WHERE id = \(id)")
  }

  func message(_ id: MessageID) throws -> Message? { try position(of: id).flatMap(message) }

  /// As it is sent.
  func envelope(at position: Int64) throws -> Envelope? {
    guard var envelope = try row(at: position)?.envelope else { return nil }
    envelope.seal = try HistoryTable(connection: connection, session: envelope.session).seal(
      of: envelope.id)
    return envelope
  }

  func message(at position: Int64) throws -> Message? {
    guard let row = try row(at: position) else { return nil }
    var message = Message(
      row.envelope, from: row.sender, mode: .reliable, receivedAt: row.receivedAt)
    if row.receivedAt == nil {
      message.setDeliveries(try DeliveryTable(connection: connection).deliveries(of: position))
    }
    return message
  }

  /// Of one session, or for nil of all in the app's view.
  func page(
    _ request: PageRequest, in session: SessionID?, of app: AppName?, matching query: String?
  )
    throws -> Page<Message>
  {
    // An app's messages may be few among many, so they are found by their sessions.
    let view: SQL =
      app.map { "session IN (SELECT id FROM sessions WHERE app = \($0))" } ?? .belongs(to: nil)
    let scope: SQL = session.map { "session = \($0)" } ?? view
    let found =
      if let form = query?.searchForm, app == nil {
        try search(for: form, request, within: scope)
      } else {
        try connection.page(
          request, of: "messages", columns: "position", within: scope,
          where: query.map { Self.holds($0.searchForm) } ?? "1"
        ) { try $0.next(Int64.self) }
      }

    var messages: [Message] = []
    var bytes = 0
    for position in request.runsBackwards ? found.items.reversed() : found.items
    where bytes < Self.pageBytes {
      guard let message = try message(at: position) else { continue }
      bytes += message.text?.utf8.count ?? message.data?.count ?? 0
      messages.append(message)
    }
    return Page(
      items: request.runsBackwards ? messages.reversed() : messages,
      more: found.more || messages.count < found.items.count)
  }

  private func search(for form: [UInt8], _ request: PageRequest, within scope: SQL) throws
    -> Page<Int64>
  {
    let (after, before) = try connection.positions(for: request, of: "messages", within: scope)
    let order: SQL = request.runsBackwards ? "DESC" : "ASC"
    var found: [Int64] = []
    try SearchBlockTable(connection: connection).forEachCandidate(
      for: form, in: after + 1..<before, backwards: request.runsBackwards
    ) { range in
      found += try connection.rows(
        """
        SELECT position FROM messages
        WHERE position >= \(range.lowerBound) AND position < \(range.upperBound) AND \(scope)
          AND \(Self.holds(form))
        ORDER BY position \(order) LIMIT \(request.limit + 1 - found.count)
        """
      ) { try $0.next() }
      return found.count <= request.limit
    }
    return Page(items: found.prefix(request.limit).sorted(), more: found.count > request.limit)
  }

  private static func holds(_ form: [UInt8]) -> SQL {
    "is_text AND contains(search_form(body), \(form))"
  }

  func row(at position: Int64) throws -> (
    envelope: Envelope, sender: PeerID, receivedAt: Date?
  )? {
    try connection.rows(
      """
      SELECT id, session, sent_at, is_text, body, recipients, sender, received_at FROM messages
      WHERE position = \(position)
      """
    ) { row in
      var envelope = try Envelope(
        id: row.next(), session: row.next(), sentAt: row.next(), isText: row.next(),
        body: row.next())
      envelope.recipients = try row.next([UInt8]?.self).map([PeerID].init(encoded:))
      return try (
        envelope: envelope, sender: row.next(PeerID.self), receivedAt: row.next(Date?.self)
      )
    }.first
  }
}
