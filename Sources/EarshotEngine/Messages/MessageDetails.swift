import EarshotDomain
import EarshotModels
import FoundationEssentials

extension Envelope {
  /// What it counts against the limits of the outbox and the inboxes. Empty ones take room too.
  var quotaBytes: Int { max(body.count, 256) }
}

extension Message {
  init(
    _ envelope: Envelope, from sender: PeerID, mode: Mode, isStored: Bool = true, receivedAt: Date?
  ) {
    self.init(
      id: envelope.id, session: envelope.session, from: sender,
      text: envelope.isText ? String(decoding: envelope.body, as: UTF8.self) : nil,
      data: envelope.isText ? nil : Data(envelope.body), mode: mode,
      sentAt: Date(milliseconds: envelope.sentAt), receivedAt: receivedAt)
    (to, store) = (envelope.recipients, isStored && mode == .reliable)
  }

  var isSettled: Bool { delivery?.values.contains(.queued) != true }

  mutating func setDeliveries(_ deliveries: [DeliveryTable.Delivery]) {
    delivery = Dictionary(deliveries.map { ($0.peer, $0.state) }) { $1 }
    errors = Dictionary(deliveries.compactMap { row in row.error.map { (row.peer, $0) } }) { $1 }
  }
}
