import EarshotDomain
import EarshotModels
import EarshotRuntime
import FoundationEssentials

/// Checks a request to send a message, and makes its envelope.
extension NewMessage {
  package enum Kind: Sendable { case stored, unstored, unreliable }

  package var kind: Kind {
    mode == .unreliable ? .unreliable : store == false ? .unstored : .stored
  }

  /// What it asks for that only a gateway can take, and no phone.
  var gatewayOnlyFeature: String? {
    if text == nil { return "binary data" }
    return switch kind {
    case .unreliable: "unreliable mode"
    case .unstored: "messages that are not stored"
    case .stored: ttl == nil ? nil : "ttl"
    }
  }

  @Network func envelope(in session: SessionID, hasKey: Bool, _ context: EngineContext)
    throws(Failure) -> Envelope
  {
    let body = try checkedBody()
    try checkOptions(hasKey: hasKey)
    let now = context.runtime.date.milliseconds
    let id = MessageID(
      from: context.me, milliseconds: now,
      random: context.runtime.randomBytes(MessageID.randomByteCount), using: context.key)
    var envelope = Envelope(id: id, session: session, sentAt: now, isText: text != nil, body: body)
    envelope.expiresAt = ttl.map { now + Int64($0 * 1000) }
    return envelope
  }

  private func checkedBody() throws(Failure) -> [UInt8] {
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
    return body
  }

  private func checkOptions(hasKey: Bool) throws(Failure) {
    let range = Limits.messageTTLSeconds
    guard ttl.map(range.contains) ?? true else {
      throw .invalid(
        "invalid_ttl",
        "\"ttl\" must be from \(range.lowerBound) to \(Int(range.upperBound)) seconds.")
    }
    if kind == .unreliable, store == true {
      throw .invalid(
        "invalid_message", "An unreliable message is never stored. Leave \"store\" out.")
    }
    if kind == .unstored, hasKey {
      throw .invalid(
        "invalid_message",
        "An idempotency key is kept on disk, so it cannot go with \"store\": false. Leave one out.")
    }
  }
}
