import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import FoundationEssentials

/// Sending and reading messages. A stored one goes from here to the `Outbox`, through a driver, to
/// the recipient's `Inbox`. An unstored one takes the `UnstoredOutbox` and the `UnstoredInbox`.
@Network
package final class Messages {
  private typealias Delivery = DeliveryTable.Delivery

  /// A message that callers wait for.
  private struct Watch {
    var callers = 0
    var settled: Message?
    var isDeleted = false

    var isOver: Bool { settled != nil || isDeleted }
  }

  private let context: EngineContext
  private let sessions: SessionRegistry
  private let outbox: Outbox
  private let unstored: UnstoredOutbox
  private let drivers: Drivers
  private let settled: Waiters<MessageID>
  private var watched: [MessageID: Watch] = [:]

  init(
    _ context: EngineContext, sessions: SessionRegistry, outbox: Outbox, unstored: UnstoredOutbox,
    drivers: Drivers
  ) {
    self.context = context
    self.sessions = sessions
    self.outbox = outbox
    self.unstored = unstored
    self.drivers = drivers
    settled = Waiters(context.runtime)
  }

  /// A stored message is on disk when this returns.
  package func send(
    _ request: NewMessage, in session: String, key: IdempotencyKey?
  ) async throws(Failure) -> Message {
    try await waitForRoom(for: request, in: session)
    return try await withCheckedContinuation { continuation in
      submit(request, in: session, key: key) { continuation.resume(returning: $0) }
    }.get()
  }

  /// Call it before `submit`. Only an unstored message has to wait, while its queue is full.
  package func waitForRoom(for request: NewMessage, in session: String) async throws(Failure) {
    guard request.kind == .unstored, unstored.hasFullQueue else { return }
    let record = try sessions.record(session)
    for peer in try sessions.access.recipients(in: record.id, named: request.to) {
      await unstored.waitForRoom(in: Flow(peer, record.app))
    }
  }

  /// For callers that send without waiting. Stored messages keep the order of the calls. An unstored
  /// one comes after those whose `report` has been called.
  package func submit(
    _ request: NewMessage, in session: String, key: IdempotencyKey?,
    then report: @escaping @Network (Result<Message, Failure>) -> Void
  ) {
    do {
      let record = try sessions.record(session)
      var envelope = try request.envelope(in: record.id, hasKey: key != nil, context)
      if let feature = request.gatewayOnlyFeature {
        for peer in sessions.members(of: record.id) {
          try drivers.requireGateway(peer, for: feature)
        }
      }
      // A message with a `ttl` is not shared, since another member could pass it on too late.
      let isShared =
        record.history == .shared && request.kind == .stored && request.to == nil
        && request.ttl == nil && !sessions.access.mayAddressOnlyHost(record.id)
      let recipients = Result { () throws(Failure) -> [PeerID] in
        if isShared, record.end == nil, record.members.isEmpty { return [] }
        return try sessions.access.recipients(in: record.id, named: request.to)
      }
      if request.to != nil || sessions.access.mayAddressOnlyHost(record.id),
        case .success(let named) = recipients
      {
        envelope.recipients = named.sorted()
      }
      switch request.kind {
      case .unreliable:
        report(.success(sendUnreliably(envelope, to: try recipients.get())))
      case .unstored:
        report(
          .success(
            unstored.send(
              envelope, to: try recipients.get(), of: record.app, behind: outbox.lastPosition)))
      case .stored:
        // A repeat gets its first answer even if the request would be refused by now.
        let plan = Result { () throws(Failure) in
          try deliveries(of: envelope, to: recipients.get(), app: record.app)
        }
        if key == nil { _ = try plan.get() }
        let commit = MessageCommit(
          draft: envelope, sender: context.me, signer: isShared ? context.key : nil,
          app: record.app, deliveries: plan, key: key, now: context.runningTime)
        store(commit, pin: request.pin, then: report)
      }
    } catch {
      report(.failure(error))
    }
  }

  private func store(
    _ commit: MessageCommit, pin: PIN?,
    then report: @escaping @Network (Result<Message, Failure>) -> Void
  ) {
    let (app, isShared) = (commit.app, commit.signer != nil)
    context.database.write(commit.run) { [self] result in
      if case .success((let message, let (position, envelope)?)) = result {
        context.journal.announce(.messageSent(message), to: app)
        for (peer, state) in message.delivery ?? [:] where state == .queued {
          if let pin { drivers.secondary(for: peer)?.use(pin, for: .message(envelope.id)) }
          outbox.dispatch(envelope, at: position, in: Flow(peer, app))
        }
        context.report(.messageStored)
        if isShared {
          context.report(.sharedHistoryGrew(envelope.session, owesAcknowledgement: false))
        }
      }
      report(result.map(\.message))
    }
  }

  /// Without a session, it lists all in the view of `app`.
  package func list(
    _ page: PageRequest, in session: String?, of app: AppName? = nil, matching query: String?
  ) async throws(Failure) -> Page<Message> {
    let record = try session.map(sessions.record)
    let view = record.map(\.app) ?? app
    let query = query?.isEmpty == false ? query : nil
    defer { if query != nil { context.report(.messagesSearched) } }
    return try await context.database.read {
      try MessageTable(connection: $0).page(page, in: record?.id, of: view, matching: query)
    }
  }

  package func get(_ text: String, waiting limit: Duration = .zero) async throws(Failure) -> Message
  {
    guard let id = MessageID(typed: text) else { throw .unknown("message", text) }
    watched[id, default: Watch()].callers += 1
    defer {
      watched[id]?.callers -= 1
      if watched[id]?.callers == 0 { watched[id] = nil }
    }
    let message = try await find(id)
    guard !message.isSettled, limit > .zero else { return message }
    await settled.wait(for: id, atMost: limit) { watched[id]?.isOver == true }
    if let settled = watched[id]?.settled, settled.store == false { return settled }
    return try await find(id)
  }

  /// Fails the unstored messages, while feeds can still tell of it.
  package func stop() { unstored.stop() }

  func announceChange(of message: Message) {
    context.emit(.messageUpdated(message))
    guard !watched.isEmpty, message.isSettled else { return }
    watched[message.id]?.settled = message
    settled.wake(message.id)
  }

  func forget(_ deleted: Set<SendID>) {
    for id in watched.keys.sorted() where deleted.contains(.message(id)) {
      watched[id]?.isDeleted = true
      settled.wake(id)
    }
  }

  private func find(_ id: MessageID) async throws(Failure) -> Message {
    if let message = unstored.message(id) { return message }
    let found = try await context.database.read { try MessageTable(connection: $0).message(id) }
    guard let found else { throw .unknown("message", id.rawValue) }
    return found
  }

  private func sendUnreliably(_ envelope: Envelope, to recipients: [PeerID]) -> Message {
    for peer in recipients where sessions.access.reasonNotToSend(to: peer) == nil {
      drivers[peer].send(envelope, mode: .unreliable, to: peer)
    }
    let message = Message(envelope, from: context.me, mode: .unreliable, receivedAt: nil)
    context.emit(.messageSent(message))
    return message
  }

  private func deliveries(of envelope: Envelope, to recipients: [PeerID], app: AppName?)
    throws(Failure) -> [Delivery]
  {
    if let full = recipients.first(where: { !outbox.hasRoom(for: envelope, in: Flow($0, app)) }) {
      throw .tooMany(
        "outbox_full",
        "1 GiB of messages already waits for \(full). Wait until it is back, or leave it out of \"to\"."
      )
    }
    return recipients.map { Delivery(to: $0, unless: sessions.access.reasonNotToSend(to: $0)) }
  }
}
