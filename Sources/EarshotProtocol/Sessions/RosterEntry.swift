import EarshotCrypto
import EarshotDomain
import EarshotEncoding
import EarshotModels

/// Names one membership of one peer in a session. It is a digest of what the admission says.
package typealias JoinID = Identifier<Admission>

/// A peer's entry into a session, signed by that peer and by the member who invited it.
package struct Admission: BinaryCodable, Equatable {
  package static let nonceSize = 16

  package let key: [UInt8]
  package let name: DisplayName
  /// Makes each membership differ, so that a peer can leave and join again.
  package let nonce: [UInt8]
  /// The inviter's membership; nil for the founder.
  package let sponsor: JoinID?
  package var signature: [UInt8] = []
  package var sponsorSignature: [UInt8] = []

  package init(key: [UInt8], name: DisplayName, nonce: [UInt8], sponsor: JoinID?) {
    self.key = key
    self.name = name
    self.nonce = nonce
    self.sponsor = sponsor
  }

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      key: reader.read(), name: reader.read(), nonce: reader.read(), sponsor: reader.read())
    signature = try reader.read()
    sponsorSignature = try reader.read()
    guard nonce.count == Self.nonceSize, key.count <= 2048 else {
      throw FormatError("an admission's nonce or key has the wrong size")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(key, name, nonce, sponsor, signature, sponsorSignature)
  }

  /// What both signatures cover.
  package func statement(in session: SessionID) -> [UInt8] {
    var writer = BinaryWriter()
    writer.write("earshot admission", session, key, name, nonce, sponsor)
    return writer.bytes
  }

  package func join(in session: SessionID, using crypto: any Cryptography) -> JoinID {
    JoinID(bytes: crypto.sha256(statement(in: session)))
  }

  /// A session's ID follows from its founder's key, its app and its terms. So nobody else can
  /// claim to have founded it, show it to another app, or pass it off as another kind of group.
  package func foundedSession(
    of kind: Session.Kind, app: AppName? = nil, terms: GroupTerms = .ordinary,
    using crypto: any Cryptography
  ) -> SessionID {
    var writer = BinaryWriter()
    if terms == .ordinary {
      writer.write("earshot session", kind, key, nonce)
      if let app { writer.write(app) }
    } else {
      writer.write("earshot group", key, nonce, app, terms.isHosted, terms.sharesHistory)
    }
    return SessionID(bytes: crypto.sha256(writer.bytes))
  }
}

/// The end of a membership, signed by the peer that leaves.
package struct Departure: BinaryCodable, Equatable {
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

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(join: reader.read(), reason: reader.read(), sponsored: reader.read())
    signature = try reader.read()
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(join, reason, sponsored, signature)
  }

  package var statement: [UInt8] {
    var writer = BinaryWriter()
    writer.write("earshot departure", join, reason, sponsored)
    return writer.bytes
  }
}

package enum RosterEntry: BinaryCodable, Equatable {
  case admission(Admission)
  case departure(Departure)
  case removal(Removal)

  package init(from reader: inout BinaryReader) throws(FormatError) {
    switch try reader.read(UInt8.self) {
    case 0: self = try .admission(reader.read())
    case 1: self = try .departure(reader.read())
    case 2: self = try .removal(reader.read())
    default: throw FormatError("a roster entry is of an unknown kind")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    switch self {
    case .admission(let admission): writer.write(UInt8(0), admission)
    case .departure(let departure): writer.write(UInt8(1), departure)
    case .removal(let removal): writer.write(UInt8(2), removal)
    }
  }
}

/// Entries that the receiver may lack. Each comes after those that it refers to.
package struct RosterUpdate: ControlFrame {
  package static let type: UInt8 = 32

  package let session: SessionID
  package let kind: Session.Kind
  package let entries: [RosterEntry]
  package let app: AppName?
  package var terms = GroupTerms.ordinary
  /// Of a hosted group, if the receiver may lack them.
  package var rules: GroupRules?

  package init(session: SessionID, kind: Session.Kind, entries: [RosterEntry], app: AppName? = nil)
  {
    self.session = session
    self.kind = kind
    self.entries = entries
    self.app = app
  }

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      session: reader.read(), kind: reader.read(), entries: reader.read(),
      app: reader.readAppended())
    (terms, rules) = try (reader.readAppended() ?? .ordinary, reader.readAppended())
    guard kind == .group || terms == .ordinary else { throw FormatError("a pair has terms") }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(session, kind, entries, app, terms.unlessOrdinary, rules)
  }
}
