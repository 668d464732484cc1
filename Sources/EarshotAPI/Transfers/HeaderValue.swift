import EarshotModels

/// A header's value with parameters, such as `form-data; name="file"; filename="a.txt"`.
struct HeaderValue {
  /// In lower case.
  let main: String
  private var parameters: [String: [UInt8]] = [:]

  init(_ bytes: ArraySlice<UInt8>) {
    var rest = bytes
    main = Self.word(Self.take(from: &rest, until: ";"))
    while !rest.isEmpty {
      let name = Self.word(Self.take(from: &rest, until: "="))
      let value = rest.first == .quote ? Self.takeQuoted(from: &rest) : nil
      let bare = Self.take(from: &rest, until: ";")
      parameters[name] = value ?? bare.filter { !$0.isBlank }
    }
  }

  subscript(name: String) -> [UInt8]? { parameters[name] }

  var fileName: [UInt8]? {
    let extended = self["filename*"]?.split(
      separator: UInt8(ascii: "'"), maxSplits: 2, omittingEmptySubsequences: false)
    if let extended, extended.count == 3, Self.word(extended[0]) == "utf-8" {
      return extended[2].percentDecoded()
    }
    // Browsers and curl escape these three and not the percent sign, so `100%.txt` is just that.
    return self["filename"]?.percentDecoded(where: "\"\r\n".utf8.contains)
  }

  private static func take(
    from rest: inout ArraySlice<UInt8>, until end: Unicode.Scalar
  ) -> ArraySlice<UInt8> {
    let taken = rest.prefix { $0 != UInt8(ascii: end) }
    rest = rest.dropFirst(taken.count + 1)
    return taken
  }

  /// Browsers leave a backslash as it is, while older clients escape quotes with it.
  private static func takeQuoted(from rest: inout ArraySlice<UInt8>) -> [UInt8] {
    var value: [UInt8] = []
    rest = rest.dropFirst()
    while let byte = rest.popFirst() {
      guard byte == .quote else {
        value.append(byte)
        continue
      }
      let endsParameter = rest.first.map { $0 == UInt8(ascii: ";") } ?? true
      guard value.last == UInt8(ascii: "\\"), !endsParameter else { break }
      value[value.count - 1] = byte
    }
    return value
  }

  private static func word(_ bytes: ArraySlice<UInt8>) -> String {
    String(decoding: bytes.filter { !$0.isBlank }, as: UTF8.self).lowercased()
  }
}

extension UInt8 {
  fileprivate static let quote = UInt8(ascii: "\"")

  fileprivate var isBlank: Bool { self == UInt8(ascii: " ") || self == UInt8(ascii: "\t") }
}
