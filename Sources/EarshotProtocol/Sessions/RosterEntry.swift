import EarshotModels

/// Names one stay of one peer in a session. It is a digest of what the admission says.
package typealias JoinID = Identifier<Admission>

/// A peer's entry into a session, signed by that peer and by the member who invited it.
package struct Admission: WireValue, Equatable {
  package static let nonceSize = 16

  package let key: [UInt8]
  package let name: DisplayName
  /// Makes each stay differ, so that a peer can leave and join again.
  package let nonce: [UInt8]
  /// The inviter's stay; nil for the founder.
  package let sponsor: JoinID?
  package var signature: [UInt8] = []
  package var sponsorSignature: [UInt8] = []

  package init(key: [UInt8], name: DisplayName, nonce: [UInt8], sponsor: JoinID?) {
    self.key = key
    self.name = name
    self.nonce = nonce
    self.sponsor = sponsor
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      key: reader.read(), name: reader.read(), nonce: reader.read(), sponsor: reader.read())
    signature = try reader.read()
    sponsorSignature = try reader.read()
    guard nonce.count == Self.nonceSize, key.count <= 2048 else {
      throw WireError("an admission's nonce or key has the wrong size")
    }
  }

  package func write(to writer: inout WireWriter) {
    writer.write(key, name, nonce, sponsor, signature, sponsorSignature)
  }

  /// What both signatures cover.
  package func statement(in session: SessionID) -> [UInt8] {
    var writer = WireWriter()
    writer.write("earshot admission", session, key, name, nonce, sponsor)
    return writer.bytes
  }

  package func join(in session: SessionID, using crypto: any Cryptography) -> JoinID {
    JoinID(bytes: crypto.sha256(statement(in: session)))
  }

  /// A session's ID follows from its founder's key, so nobody else can claim to have founded it.
  package func foundedSession(of kind: Session.Kind, using crypto: any Cryptography) -> SessionID {
    var writer = WireWriter()
    writer.write("earshot session", kind, key, nonce)
    return SessionID(bytes: crypto.sha256(writer.bytes))
  }
}

/// The end of a stay, signed by its owner.
package struct Departure: WireValue, Equatable {
  package let join: JoinID
  package let reason: Session.EndReason
  /// Everyone whom it invited. Any other admission in its name is void, so it cannot come back
  /// through a second key once it has left.
  package let sponsored: [JoinID]
  package var signature: [UInt8] = []

  package init(join: JoinID, reason: Session.EndReason, sponsored: [JoinID]) {
    self.join = join
    self.reason = reason
    self.sponsored = sponsored
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(join: reader.read(), reason: reader.read(), sponsored: reader.read())
    signature = try reader.read()
  }

  package func write(to writer: inout WireWriter) {
    writer.write(join, reason, sponsored, signature)
  }

  package var statement: [UInt8] {
    var writer = WireWriter()
    writer.write("earshot departure", join, reason, sponsored)
    return writer.bytes
  }
}

package enum RosterEntry: WireValue, Equatable {
  case admission(Admission)
  case departure(Departure)

  package init(from reader: inout WireReader) throws(WireError) {
    self = try reader.read(Bool.self) ? .departure(reader.read()) : .admission(reader.read())
  }

  package func write(to writer: inout WireWriter) {
    switch self {
    case .admission(let admission): writer.write(false, admission)
    case .departure(let departure): writer.write(true, departure)
    }
  }
}

/// Entries that the receiver may lack. Each comes after those that it refers to.
package struct RosterUpdate: Frame {
  package static let type: UInt8 = 32

  package let session: SessionID
  package let kind: Session.Kind
  package let entries: [RosterEntry]

  package init(session: SessionID, kind: Session.Kind, entries: [RosterEntry]) {
    self.session = session
    self.kind = kind
    self.entries = entries
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(session: reader.read(), kind: reader.read(), entries: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(session, kind, entries) }
}
