import EarshotModels

/// A message as it travels. It does not name its sender: that is whoever holds the link's key.
package struct Envelope: WireValue, Equatable {
  package let id: MessageID
  package let session: SessionID
  /// Milliseconds since 1970, by the sender's clock.
  package let sentAt: Int64
  package let isText: Bool
  package let body: [UInt8]

  package init(id: MessageID, session: SessionID, sentAt: Int64, isText: Bool, body: [UInt8]) {
    self.id = id
    self.session = session
    self.sentAt = sentAt
    self.isText = isText
    self.body = body
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      id: reader.read(), session: reader.read(), sentAt: reader.read(), isText: reader.read(),
      body: reader.read())
    guard body.count <= Limits.reliableMessageBytes else {
      throw WireError("a message is too long")
    }
    guard !isText || String(validating: body, as: UTF8.self) != nil else {
      throw WireError("a text message is not UTF-8")
    }
  }

  package func write(to writer: inout WireWriter) {
    writer.write(id, session, sentAt, isText, body)
  }
}

package struct ReliableMessage: Frame {
  package static let type: UInt8 = 40

  package let envelope: Envelope

  package init(_ envelope: Envelope) { self.envelope = envelope }
  package init(from reader: inout WireReader) throws(WireError) { envelope = try reader.read() }
  package func write(to writer: inout WireWriter) { writer.write(envelope) }
}

/// The answer to a reliable message: it is on the receiver's disk, or else why it never will be.
package struct Receipt: Frame {
  package static let type: UInt8 = 41

  package let message: MessageID
  package let refusal: Failure?

  package init(for message: MessageID, refusal: Failure?) {
    self.message = message
    self.refusal = refusal
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(for: reader.read(), refusal: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(message, refusal) }
}

package struct UnreliableMessage: Frame {
  package static let type: UInt8 = 42

  package let envelope: Envelope

  package init(_ envelope: Envelope) { self.envelope = envelope }

  package init(from reader: inout WireReader) throws(WireError) {
    envelope = try reader.read()
    guard envelope.body.count <= Limits.unreliableMessageBytes else {
      throw WireError("an unreliable message is too long")
    }
  }

  package func write(to writer: inout WireWriter) { writer.write(envelope) }
}
