/// The key-value pairs that a gateway shows to everyone who finds it.
public struct DiscoveryInfo: Hashable, Sendable, Codable {
  public let pairs: [String: String]

  public init() { pairs = [:] }

  public init(_ pairs: [String: String]) throws(Problem) {
    var total = 0
    var foldedKeys: Set<String> = []
    for (key, value) in pairs {
      guard !key.isEmpty, key.utf8.allSatisfy(Self.isAllowedInKey) else {
        throw Self.problem("The info key \(key.quoted) must be printable ASCII without =.")
      }
      // DNS-SD compares keys without regard to case (RFC 6763, section 6.4).
      guard foldedKeys.insert(key.lowercased()).inserted else {
        throw Self.problem("Two info keys differ from \(key.quoted) only in case.")
      }
      let size = key.utf8.count + 1 + value.utf8.count
      guard size <= Limits.infoPairBytes else {
        throw Self.problem(
          "The info pair \(key.quoted) takes \(size) bytes as KEY=VALUE, "
            + "and the limit is \(Limits.infoPairBytes).")
      }
      total += size
    }
    guard total <= Limits.infoBytes else {
      throw Self.problem(
        "The info takes \(total) bytes in all, and the limit is \(Limits.infoBytes).")
    }
    self.pairs = pairs
  }

  public init(from decoder: any Decoder) throws {
    try self.init(decoder.singleValueContainer().decode([String: String].self))
  }

  public func encode(to encoder: any Encoder) throws {
    var container = encoder.singleValueContainer()
    try container.encode(pairs)
  }

  private static func isAllowedInKey(_ byte: UInt8) -> Bool {
    (0x20...0x7E).contains(byte) && byte != UInt8(ascii: "=")
  }

  private static func problem(_ detail: String) -> Problem { .invalid("invalid_info", detail) }
}
