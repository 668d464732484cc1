import EarshotDomain
import EarshotEncoding
import EarshotModels

/// What an invitation asks, as its inviter wrote it.
package struct InvitationOffer: BinaryCodable, Equatable {
  package let session: SessionID
  package let kind: Session.Kind
  /// The inviter's membership of the session, or in a request the host's.
  package let sponsor: JoinID
  package var sessionName: DisplayName?
  package var members: [Invitation.Member] = []
  package var context: String?
  package var contextData: [UInt8]?

  // `InvitationFrame` writes the fields below at its end. Other fields follow the offer in that
  // frame, so the offer's own encoding cannot grow.

  /// Nil for the owner's.
  package var app: AppName?
  package var terms = GroupTerms.ordinary
  /// Of a hosted group.
  package var talk: Session.Talk?
  /// If the sender asks to join the receiver's group: its half of the admission.
  package var request: Admission?

  package init(session: SessionID, kind: Session.Kind, sponsor: JoinID) {
    self.session = session
    self.kind = kind
    self.sponsor = sponsor
  }

  package var contextSize: Int { (context?.utf8.count ?? 0) + (contextData?.count ?? 0) }

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(session: reader.read(), kind: reader.read(), sponsor: reader.read())
    sessionName = try reader.read()
    members = try reader.read()
    context = try reader.read()
    contextData = try reader.read()
    guard contextSize <= Limits.invitationContextBytes, members.count <= Limits.groupMembers else {
      throw FormatError("an invitation is past its limits")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(session, kind, sponsor, sessionName, members, context, contextData)
  }
}

extension Invitation.Member: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(id: reader.read(), name: reader.read())
  }

  package func write(to writer: inout BinaryWriter) { writer.write(id, name) }
}

/// One step in the course of an invitation.
package struct InvitationFrame: ControlFrame, Equatable {
  package static let type: UInt8 = 16

  package enum Step: Equatable, Sendable {
    /// The time left is relative, so that the two clocks need not agree.
    case invite(InvitationOffer, millisecondsLeft: UInt32, commitment: [UInt8])
    case challenge(nonce: [UInt8])
    case reveal(nonce: [UInt8])
    /// The inviter confirms with a roster that holds this admission.
    case accept(Admission)
    case close(InvitationEnding)
    /// The invitee already has such a session with the inviter, by its own roster.
    case alreadyIn
  }

  package let id: InvitationID
  package let step: Step

  package init(_ id: InvitationID, _ step: Step) {
    self.id = id
    self.step = step
  }

  package init(from reader: inout BinaryReader) throws(FormatError) {
    id = try reader.read()
    switch try reader.read(UInt8.self) {
    case 1:
      var offer: InvitationOffer = try reader.read()
      let (left, commitment): (UInt32, _) = try (reader.read(), reader.readNonce())
      (offer.app, offer.terms) = try (reader.readAppended(), reader.readAppended() ?? .ordinary)
      (offer.talk, offer.request) = try (reader.readAppended(), reader.readAppended())
      guard offer.kind == .group || offer.terms == .ordinary,
        offer.terms.isHosted == (offer.talk != nil), offer.terms.isHosted || offer.request == nil
      else { throw FormatError("an invitation does not fit its kind of session") }
      step = .invite(offer, millisecondsLeft: left, commitment: commitment)
    case 2: step = try .challenge(nonce: reader.readNonce())
    case 3: step = try .reveal(nonce: reader.readNonce())
    case 4: step = try .accept(reader.read())
    case 5:
      let reason: String? = try reader.readAppended()
      guard reason?.utf8.count ?? 0 <= Limits.declineReasonBytes else {
        throw FormatError("a reason is too long")
      }
      step = .close(.declined(reason: reason))
    case 6: step = .close(.cancelled)
    case 7: step = .close(.expired)
    case 8: step = try .close(.failed(reader.read()))
    case 9: step = .alreadyIn
    default: throw FormatError("an invitation has an unknown step")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(id)
    switch step {
    case .invite(let offer, let left, let commitment):
      writer.write(UInt8(1), offer, left, commitment, offer.app)
      writer.write(offer.terms.unlessOrdinary, offer.talk, offer.request)
    case .challenge(let nonce): writer.write(UInt8(2), nonce)
    case .reveal(let nonce): writer.write(UInt8(3), nonce)
    case .accept(let admission): writer.write(UInt8(4), admission)
    case .close(.declined(let reason)): writer.write(UInt8(5), reason)
    case .close(.cancelled): writer.write(UInt8(6))
    case .close(.expired): writer.write(UInt8(7))
    case .close(.failed(let failure)): writer.write(UInt8(8), failure)
    case .alreadyIn: writer.write(UInt8(9))
    }
  }
}

extension BinaryReader {
  fileprivate mutating func readNonce() throws(FormatError) -> [UInt8] {
    let bytes: [UInt8] = try read()
    guard bytes.count == CodeExchange.nonceSize else {
      throw FormatError("a nonce has the wrong size")
    }
    return bytes
  }
}
