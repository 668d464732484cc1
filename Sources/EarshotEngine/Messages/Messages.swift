import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore
import FoundationEssentials

/// Sending and reading messages. A reliable one goes from here to the `Outbox`, and over a link to
/// the recipient's `Inbox`.
@Network
package final class Messages {
  private typealias Delivery = DeliveryTable.Delivery

  private let identity: Identity
  private let me: PeerID
  private let sessions: Sessions
  private let links: Links
  private let database: Database
  private let emit: (Event) -> Void
  private let outbox: Outbox
  private let inbox: Inbox
  private let settled = Waiters<MessageID>()
  /// For each message that callers wait for: how many do, and whether it has settled meanwhile.
  private var watched: [MessageID: (callers: Int, isSettled: Bool)] = [:]

  init(
    identity: Identity, folder: DataFolder, sessions: Sessions, links: Links, database: Database,
    emit: @escaping (Event) -> Void
  ) {
    self.identity = identity
    me = identity.id
    self.sessions = sessions
    self.links = links
    self.database = database
    self.emit = emit
    outbox = Outbox(of: me, sessions: sessions, links: links, database: database)
    inbox = Inbox(
      identity: identity, folder: folder, sessions: sessions, links: links, database: database,
      emit: emit)
    outbox.onChange = { [unowned self] message in
      emit(.messageUpdated(message))
      guard message.isSettled else { return }
      watched[message.id]?.isSettled = true
      settled.wake(message.id)
    }
  }

  /// A reliable message is on disk when this returns.
  package func send(
    _ request: NewMessage, in session: String, key: IdempotencyKey?
  ) async throws(Problem) -> Message {
    let envelope = try request.envelope(in: sessions.record(session).id, from: identity)
    if request.mode == .unreliable { return try sendUnreliably(envelope, to: request.to) }

    // A repeat gets its first answer even if the request would be refused by now.
    let plan = Result { () throws(Problem) in try deliveries(of: envelope, to: request.to) }
    if key == nil { _ = try plan.get() }
    return try await withCheckedContinuation { continuation in
      database.write { [me] in
        try Self.commit(envelope, from: me, plan: plan, key: key, in: $0)
      } then: { [self] result in
        if case .success((let message, let position?)) = result {
          emit(.messageSent(message))
          for (peer, state) in message.delivery ?? [:] where state == .queued {
            outbox.dispatch(envelope, at: position, to: peer)
          }
        }
        continuation.resume(returning: result.map(\.message))
      }
    }.get()
  }

  package func list(
    _ page: PageRequest, in session: String, matching query: String?
  ) async throws(Problem) -> Page<Message> {
    let id = try sessions.record(session).id
    let query = query?.isEmpty == false ? query : nil
    return try await database.read {
      try MessageTable(connection: $0).page(page, in: id, matching: query)
    }
  }

  package func get(_ text: String, waiting limit: Duration = .zero) async throws(Problem) -> Message
  {
    guard let id = MessageID(rawValue: text) else { throw .unknown("message", text) }
    watched[id, default: (0, false)].callers += 1
    defer {
      watched[id]?.callers -= 1
      if watched[id]?.callers == 0 { watched[id] = nil }
    }
    let message = try await stored(id)
    guard !message.isSettled, limit > .zero else { return message }
    await settled.wait(for: id, atMost: limit) { watched[id]?.isSettled == true }
    return try await stored(id)
  }

  private func stored(_ id: MessageID) async throws(Problem) -> Message {
    let found = try await database.read { try MessageTable(connection: $0).message(id) }
    guard let found else { throw .unknown("message", id.rawValue) }
    return found
  }

  private func sendUnreliably(_ envelope: Envelope, to names: [String]?) throws(Problem) -> Message
  {
    for peer in try sessions.recipients(in: envelope.session, named: names)
    where sessions.obstacle(to: peer) == nil {
      links.sendUnreliably(UnreliableMessage(envelope), to: peer)
    }
    let message = Message(envelope, from: me, mode: .unreliable, receivedAt: nil)
    emit(.messageSent(message))
    return message
  }

  private func deliveries(of envelope: Envelope, to names: [String]?) throws(Problem) -> [Delivery]
  {
    let recipients = try sessions.recipients(in: envelope.session, named: names)
    if let full = recipients.first(where: { !outbox.hasRoom(for: envelope, to: $0) }) {
      throw .tooMany(
        "outbox_full",
        "1 GiB of messages already waits for \(full). Wait until it is back, or leave it out of \"to\"."
      )
    }
    return recipients.map { peer in
      let obstacle = sessions.obstacle(to: peer)
      return Delivery(peer: peer, state: obstacle == nil ? .queued : .failed, error: obstacle)
    }
  }

  /// The position is nil if the key shows that the message was sent before.
  private nonisolated static func commit(
    _ envelope: Envelope, from me: PeerID, plan: Result<[Delivery], Problem>, key: IdempotencyKey?,
    in connection: Connection
  ) throws -> (message: Message, position: Int64?) {
    let messages = MessageTable(connection: connection)
    if let answer = try key?.earlierAnswer(in: connection) {
      let id = try MessageID(wireBytes: answer)
      guard let earlier = try messages.message(id) else {
        throw Problem.unknown("message", id.rawValue)
      }
      return (earlier.asFirstAnswered, nil)
    }
    let deliveries = try plan.get()
    guard let position = try messages.insert(envelope, from: me, receivedAt: nil) else {
      throw StoreError.failed("a new message's ID is taken")
    }
    for delivery in deliveries {
      try DeliveryTable(connection: connection)
        .insert(delivery, of: position, size: DeliveryTable.size(of: envelope))
    }
    try key?.record(answer: envelope.id.wireBytes, in: connection)
    var message = Message(envelope, from: me, mode: .reliable, receivedAt: nil)
    message.setDeliveries(deliveries)
    return (message, position)
  }
}

extension Message {
  fileprivate var isSettled: Bool { delivery?.values.contains(.queued) != true }

  /// As it stood when it was committed: queued for everyone who was not blocked.
  fileprivate var asFirstAnswered: Message {
    var first = self
    first.setDeliveries(
      (delivery ?? [:]).keys.map { peer in
        let error = errors?[peer] == .blockedHere ? Failure.blockedHere : nil
        return .init(peer: peer, state: error == nil ? .queued : .failed, error: error)
      })
    return first
  }
}

extension NewMessage {
  fileprivate func envelope(in session: SessionID, from sender: Identity) throws(Problem)
    -> Envelope
  {
    guard let body = text.map({ Array($0.utf8) }) ?? data.map(Array.init),
      text == nil || data == nil
    else {
      throw .invalid(
        "invalid_message", "A message holds either \"text\" or \"data\" (base64). Give one.")
    }
    let limit = mode == .unreliable ? Limits.unreliableMessageBytes : Limits.reliableMessageBytes
    guard body.count <= limit else {
      throw .tooLarge(
        "message_too_large",
        "The message takes \(body.count) bytes, and the limit is \(limit). "
          + (mode == .unreliable ? "Send it as a reliable message." : "Send it as a file."))
    }
    let now = Date.now.milliseconds
    let id = MessageID(
      from: sender.id, milliseconds: now, random: randomBytes(MessageID.randomByteCount),
      using: sender)
    return Envelope(id: id, session: session, sentAt: now, isText: text != nil, body: body)
  }
}
