import EarshotModels

/// A message's ID ends in a digest of its sender, so that a member who has seen a message cannot
/// send another under its ID to those who have not.
extension MessageID {
  package static let randomByteCount = 6

  /// The time leads, so that new rows fall together in the index on both sides.
  package init(
    from sender: PeerID, milliseconds: Int64, random: [UInt8], using crypto: any Cryptography
  ) {
    let head = milliseconds.wireBytes.suffix(4) + random.prefix(Self.randomByteCount)
    self.init(bytes: head + Self.tail(after: Base32.encode(head), from: sender, using: crypto))
  }

  package func isFrom(_ sender: PeerID, using crypto: any Cryptography) -> Bool {
    // Ten bytes are exactly sixteen characters.
    let head = String(rawValue.prefix(16))
    return rawValue == head + Base32.encode(Self.tail(after: head, from: sender, using: crypto))
  }

  private static func tail(after head: String, from sender: PeerID, using crypto: any Cryptography)
    -> [UInt8]
  {
    Array(crypto.sha256(Array((sender.rawValue + head).utf8)).prefix(6))
  }
}
