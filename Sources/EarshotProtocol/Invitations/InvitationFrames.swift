import EarshotModels

/// What an invitation asks, as its inviter wrote it.
package struct Offer: WireValue, Equatable {
  package let session: SessionID
  package let kind: Session.Kind
  /// The inviter's stay in the session.
  package let sponsor: JoinID
  package var sessionName: DisplayName?
  package var members: [Invitation.Member] = []
  package var context: String?
  package var contextData: [UInt8]?

  package init(session: SessionID, kind: Session.Kind, sponsor: JoinID) {
    self.session = session
    self.kind = kind
    self.sponsor = sponsor
  }

  package var contextSize: Int { (context?.utf8.count ?? 0) + (contextData?.count ?? 0) }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(session: reader.read(), kind: reader.read(), sponsor: reader.read())
    sessionName = try reader.read()
    members = try reader.read()
    context = try reader.read()
    contextData = try reader.read()
    guard contextSize <= Limits.invitationContextBytes, members.count <= Limits.groupMembers else {
      throw WireError("an invitation is past its limits")
    }
  }

  package func write(to writer: inout WireWriter) {
    writer.write(session, kind, sponsor, sessionName, members, context, contextData)
  }
}

extension Invitation.Member: WireValue {
  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(id: reader.read(), name: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(id, name) }
}

/// One step in the course of an invitation.
package struct InvitationFrame: Frame, Equatable {
  package static let type: UInt8 = 16

  package enum Step: Equatable, Sendable {
    /// The time left is relative, so that the two clocks need not agree.
    case invite(Offer, millisecondsLeft: UInt32, commitment: [UInt8])
    case challenge(nonce: [UInt8])
    case reveal(nonce: [UInt8])
    /// The inviter confirms with a roster that holds this admission.
    case accept(Admission)
    case close(Ending)
    /// The invitee takes itself to be in such a session with the inviter already.
    case alreadyIn
  }

  package let id: InvitationID
  package let step: Step

  package init(_ id: InvitationID, _ step: Step) {
    self.id = id
    self.step = step
  }

  package init(from reader: inout WireReader) throws(WireError) {
    id = try reader.read()
    switch try reader.read(UInt8.self) {
    case 1:
      step = try .invite(
        reader.read(), millisecondsLeft: reader.read(), commitment: reader.digest())
    case 2: step = try .challenge(nonce: reader.digest())
    case 3: step = try .reveal(nonce: reader.digest())
    case 4: step = try .accept(reader.read())
    case 5: step = .close(.declined)
    case 6: step = .close(.cancelled)
    case 7: step = .close(.expired)
    case 8: step = try .close(.failed(reader.read()))
    case 9: step = .alreadyIn
    default: throw WireError("an invitation has an unknown step")
    }
  }

  package func write(to writer: inout WireWriter) {
    writer.write(id)
    switch step {
    case .invite(let offer, let left, let commitment):
      writer.write(UInt8(1), offer, left, commitment)
    case .challenge(let nonce): writer.write(UInt8(2), nonce)
    case .reveal(let nonce): writer.write(UInt8(3), nonce)
    case .accept(let admission): writer.write(UInt8(4), admission)
    case .close(.declined): writer.write(UInt8(5))
    case .close(.cancelled): writer.write(UInt8(6))
    case .close(.expired): writer.write(UInt8(7))
    case .close(.failed(let failure)): writer.write(UInt8(8), failure)
    case .alreadyIn: writer.write(UInt8(9))
    }
  }
}

/// The ways in which an invitation ends without a session.
package enum Ending: Equatable, Sendable {
  case declined, cancelled, expired
  case failed(Failure)
}

extension WireReader {
  fileprivate mutating func digest() throws(WireError) -> [UInt8] {
    let bytes: [UInt8] = try read()
    guard bytes.count == CodeExchange.nonceSize else {
      throw WireError("a nonce has the wrong size")
    }
    return bytes
  }
}
