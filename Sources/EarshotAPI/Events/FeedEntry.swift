import EarshotHTTP
import EarshotJSON
import EarshotModels

/// One event in the feed's logs.
struct FeedEntry {
  private enum Content {
    case encoded([UInt8])
    case unread(Message, id: String?)
  }

  let name: Event.Name
  let session: SessionID?
  /// Its place among all events, those of another log included.
  let order: Int
  /// About how much memory it holds.
  let size: Int

  private let content: Content

  /// Messages come by the thousand, so one that has no reader yet is encoded only if it is replayed.
  init(_ event: Event, id: String?, order: Int, hasReaders: Bool) throws {
    self.order = order
    name = event.name
    switch event {
    case .messageSent(let message) where !hasReaders,
      .messageUpdated(let message) where !hasReaders,
      .messageReceived(let message) where !hasReaders:
      session = message.session
      content = .unread(message, id: id)
      let recipients = message.delivery?.count ?? 0
      size = (message.text?.utf8.count ?? message.data?.count ?? 0) + 512 + 192 * recipients
    default:
      let bytes = try Self.encode(event.subject, named: name, id: id)
      session = event.session
      content = .encoded(bytes)
      size = bytes.count
    }
  }

  func bytes() throws -> [UInt8] {
    switch content {
    case .encoded(let bytes): bytes
    case .unread(let message, let id): try Self.encode(message, named: name, id: id)
    }
  }

  private static func encode(_ subject: some Encodable, named name: Event.Name, id: String?) throws
    -> [UInt8]
  {
    ServerSentEvent.encode(id: id, name: name.rawValue, data: try JSON.encode(subject))
  }
}
