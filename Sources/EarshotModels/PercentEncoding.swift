extension Sequence<UInt8> {
  /// Fit to stand anywhere in a URL.
  package var percentEncoded: String {
    map { byte in
      let character = Character(Unicode.Scalar(byte))
      let isPlain = character.isLetter || character.isNumber || "-._~".contains(character)
      return character.isASCII && isPlain ? String(character) : "%" + [byte].hex.uppercased()
    }.joined()
  }
}
