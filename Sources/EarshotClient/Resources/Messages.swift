import EarshotJSON
import FoundationEssentials

extension GatewayClient {
  /// Text, bytes and `Codable` values for the members of a session.
  ///
  /// Each `send` goes to every other member unless `to` names some, and returns once a reliable
  /// message is on this gateway's disk. A repeat with the same `idempotencyKey` sends nothing again.
  /// A 0.2.0 gateway refuses a send that has a PIN, a `ttl` or `store: false`.
  public struct Messages: Sendable {
    let api: APITransport
    var pin: PIN?
    var ttl: Duration?
    var stores = true

    /// The same calls, with a PIN on each send, for a LocalSend device that demands one.
    public func with(pin: PIN?) -> Messages {
      Messages(api: api, pin: pin, ttl: ttl, stores: stores)
    }

    /// The same calls, with a time to live from 10 ms to 7 days on each send. A message that is not
    /// delivered by then fails as `expired`, and never arrives later.
    public func with(ttl: Duration?) -> Messages {
      Messages(api: api, pin: pin, ttl: ttl, stores: stores)
    }

    /// The same calls. With false, a reliable message still arrives once and in order, but is kept on
    /// neither disk. `.messageUpdated` tells how it fares, and `outcome(of:)` knows only the latest
    /// thousand of those that have settled.
    public func with(store: Bool) -> Messages {
      Messages(api: api, pin: pin, ttl: ttl, stores: store)
    }

    @discardableResult
    public func send(
      _ text: String, in session: SessionID, to recipients: [PeerID]? = nil,
      mode: Message.Mode = .reliable, idempotencyKey: String? = nil
    ) async throws -> Message {
      try await send(NewMessage(text: text, mode: mode), session, recipients, idempotencyKey)
    }

    @discardableResult
    public func send(
      _ data: Data, in session: SessionID, to recipients: [PeerID]? = nil,
      mode: Message.Mode = .reliable, idempotencyKey: String? = nil
    ) async throws -> Message {
      try await send(NewMessage(data: data, mode: mode), session, recipients, idempotencyKey)
    }

    /// Sends a value as JSON text, for `Message.decode(_:)` or any other language to read. A `Date`
    /// is RFC 3339, and `Data` is base64. For several kinds of message, use one enum.
    @discardableResult
    public func send(
      json value: some Encodable, in session: SessionID, to recipients: [PeerID]? = nil,
      mode: Message.Mode = .reliable, idempotencyKey: String? = nil
    ) async throws -> Message {
      try await send(
        String(decoding: JSON.encode(value), as: UTF8.self), in: session, to: recipients,
        mode: mode, idempotencyKey: idempotencyKey)
    }

    /// A page of the session's reliable messages, in order of arrival: by default the last.
    public func list(
      in session: SessionID, matching search: String? = nil, page: PageRequest = PageRequest(.end)
    ) async throws -> Page<Message> {
      try await api.response(to: .get("sessions", session, "messages").with("q", search).with(page))
    }

    /// A page of the texts in all sessions that hold `text`, in any case: by default the last.
    public func search(_ text: String, page: PageRequest = PageRequest(.end)) async throws
      -> Page<Message>
    {
      try await api.response(to: .get("messages").with("q", text).with(page))
    }

    /// Deletes it from this gateway's history. One that is still queued is withdrawn.
    public func delete(_ id: MessageID) async throws {
      _ = try await api.open(.delete("messages", id))
    }

    /// Deletes that message and all before it in the session; for nil, all that have come so far.
    public func deleteAll(in session: SessionID, through last: MessageID?) async throws {
      _ = try await api.open(
        .delete("sessions", session, "messages").with("through", last).with(timeout: nil))
    }

    public func get(_ id: MessageID) async throws -> Message {
      try await api.response(to: .get("messages", id))
    }

    /// Waits until a reliable message is delivered to each recipient, or has failed. That can take
    /// days if one is away. A failure is not thrown: `delivery` and `errors` tell of it.
    public func outcome(of id: MessageID) async throws -> Message {
      try await api.outcome(of: .get("messages", id)) {
        $0.delivery?.values.contains(.queued) != true
      }
    }

    private func send(
      _ content: NewMessage, _ session: SessionID, _ recipients: [PeerID]?, _ key: String?
    ) async throws -> Message {
      var message = content
      (message.to, message.pin) = (recipients?.map(\.rawValue), pin)
      message.ttl = ttl.map { $0 / .seconds(1) }
      // The default is left out, because gateways up to 0.2.0 refuse the field.
      message.store = stores ? nil : false
      return try await api.response(
        to: .post("sessions", session, "messages").with(json: message).with(idempotencyKey: key))
    }
  }
}

extension Message {
  /// The value whose JSON is this message's text or data. It throws a `Problem` for anything else.
  public func decode<Value: Decodable>(_ type: Value.Type = Value.self) throws -> Value {
    try JSON.decode(type, from: text.map { Array($0.utf8) } ?? Array(data ?? Data()))
  }
}
