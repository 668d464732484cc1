import EarshotModels

/// What one gateway says to another through their room, before it is sealed.
package enum Note: Equatable, WireValue {
  /// Asks for a card that is signed over these random bytes, and so cannot be an old one.
  case ask(challenge: [UInt8])
  case card(Card)

  package static let challengeSize = 16

  package init(from reader: inout WireReader) throws(WireError) {
    switch try reader.read(UInt8.self) {
    case 1: self = .ask(challenge: Array(try reader.take(Self.challengeSize)))
    case 2: self = .card(try reader.read())
    default: throw WireError("a note is of an unknown type")
    }
  }

  package func write(to writer: inout WireWriter) {
    switch self {
    case .ask(let challenge): writer.bytes += [1] + challenge
    case .card(let card): writer.write(UInt8(2), card)
    }
  }
}

/// A peer's signed word that it is in a slot, and how it presents itself.
package struct Card: Equatable, WireValue {
  /// The one question that a card answers. It is signed but not sent, as both ends know it.
  package struct Occasion {
    fileprivate var writer = WireWriter()

    package init(room: RoomID, from signer: SlotID, to asker: SlotID, challenge: [UInt8]) {
      writer.write("earshot relay card 1", room, signer, asker, challenge)
    }

    fileprivate func statement(revision: UInt64, presence: [UInt8]) -> [UInt8] {
      var statement = writer
      statement.write(revision, presence)
      return statement.bytes
    }
  }

  package let publicKey: [UInt8]
  /// Grows with each change, so that an earlier card cannot undo a later one.
  package let revision: UInt64
  package let presence: [UInt8]
  private let signature: [UInt8]

  package init(
    presence: [UInt8], revision: UInt64, on occasion: Occasion, signedBy signer: some Cryptography
  ) {
    publicKey = signer.publicKey
    self.revision = revision
    self.presence = presence
    signature = signer.sign(occasion.statement(revision: revision, presence: presence))
  }

  package init(from reader: inout WireReader) throws(WireError) {
    publicKey = try reader.read()
    revision = try reader.read()
    presence = try reader.read()
    signature = try reader.read()
  }

  package func write(to writer: inout WireWriter) {
    writer.write(publicKey, revision, presence, signature)
  }

  /// Who signed the card for `occasion`, or nil if nobody did.
  package func signer(on occasion: Occasion, using cryptography: some Cryptography) -> PeerID? {
    let statement = occasion.statement(revision: revision, presence: presence)
    return cryptography.isValid(signature: signature, of: statement, by: publicKey)
      ? cryptography.peerID(of: publicKey) : nil
  }
}
