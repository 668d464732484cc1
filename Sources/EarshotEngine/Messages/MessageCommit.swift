import EarshotCrypto
import EarshotDomain
import EarshotModels
import EarshotStore

/// The one write that stores a message sent from here, with its deliveries and its idempotency key.
struct MessageCommit: Sendable {
  /// A shared history gives the message another ID.
  let draft: Envelope
  let sender: PeerID
  /// Nil unless the message is part of a shared history.
  let signer: (any Cryptography)?
  let app: AppName?
  /// A failure is thrown only if `key` is new, since a repeated request gets its first answer.
  let deliveries: Result<[DeliveryTable.Delivery], Failure>
  let key: IdempotencyKey?
  let now: RunningTime

  /// `sent` is nil if `key` shows that the message was sent before.
  func run(in connection: Connection) throws -> (message: Message, sent: SendWindow.Sent?) {
    let messages = MessageTable(connection: connection)
    if let answer = try key?.earlierAnswer(at: now, in: connection) {
      let id = try MessageID(encoded: answer)
      guard let earlier = try messages.message(id) else { throw Failure.alreadySent }
      return (earlier.asFirstAnswered, nil)
    }
    let deliveries = try deliveries.get()
    let writer = signer.map {
      HistoryWriter(connection: connection, session: draft.session, key: $0)
    }
    let (position, envelope) =
      try writer?.append(draft) ?? (messages.insert(sent: draft, from: sender), draft)
    for delivery in deliveries {
      try DeliveryTable(connection: connection)
        .insert(delivery, of: (position, envelope), app: app, at: now)
    }
    try key?.record(answer: envelope.id.encoded, at: now, in: connection)
    var message = Message(envelope, from: sender, mode: .reliable, receivedAt: nil)
    message.setDeliveries(deliveries)
    return (message, (position, envelope))
  }
}

extension Message {
  /// What the first request with its idempotency key got: queued for everyone not blocked.
  fileprivate var asFirstAnswered: Message {
    var first = self
    first.setDeliveries(
      (delivery ?? [:]).keys.map { peer in
        .init(to: peer, unless: errors?[peer] == .blockedHere ? .blockedHere : nil)
      })
    return first
  }
}
