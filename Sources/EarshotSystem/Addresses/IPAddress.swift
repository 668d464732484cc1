import Glibc

/// An IPv4 or IPv6 address. A link-local one keeps the interface that it belongs to.
package struct IPAddress: Hashable, Sendable, CustomStringConvertible {
  /// 4 or 16 bytes, in network order.
  package let bytes: [UInt8]
  /// The interface index of a link-local IPv6 address, and otherwise 0.
  package let scope: UInt32

  package static let anyV4 = IPAddress(checked: [0, 0, 0, 0], scope: 0)
  package static let anyV6 = IPAddress(checked: Array(repeating: 0, count: 16), scope: 0)

  package init?(bytes: [UInt8], scope: UInt32 = 0) {
    guard bytes.count == 4 || bytes.count == 16 else { return nil }
    self.init(checked: bytes, scope: scope)
  }

  /// Reads a literal such as `192.0.2.1`, `2001:db8::1` or `fe80::1%eth0`.
  package init?(_ text: String) {
    guard text.utf8.allSatisfy({ $0 > 0x20 && $0 != 0x7F }) else { return nil }
    let parts = text.utf8
      .split(separator: UInt8(ascii: "%"), maxSplits: 1, omittingEmptySubsequences: false)
      .compactMap(String.init)
    guard let literal = parts.first else { return nil }
    let isV6 = literal.utf8.contains(UInt8(ascii: ":"))
    var bytes = [UInt8](repeating: 0, count: isV6 ? 16 : 4)
    guard inet_pton(isV6 ? AF_INET6 : AF_INET, literal, &bytes) == 1 else { return nil }
    let scope = parts.count == 2 ? UInt32(parts[1]) ?? if_nametoindex(parts[1]) : nil
    guard scope != 0 else { return nil }
    self.init(checked: bytes, scope: scope ?? 0)
  }

  init(checked bytes: [UInt8], scope: UInt32) {
    let isMappedV4 = bytes.starts(with: Self.mappedPrefix)
    self.bytes = isMappedV4 ? Array(bytes.suffix(4)) : bytes
    self.scope = Self.isLinkLocalV6(bytes) ? scope : 0
  }

  package var isV6: Bool { bytes.count == 16 }
  package var isLinkLocalV6: Bool { Self.isLinkLocalV6(bytes) }
  package var isUnspecified: Bool { bytes.allSatisfy { $0 == 0 } }
  package var isMulticast: Bool { isV6 ? bytes[0] == 0xFF : bytes[0] >> 4 == 0xE }

  package var isLoopback: Bool {
    isV6 ? bytes.dropLast().allSatisfy { $0 == 0 } && bytes[15] == 1 : bytes[0] == 127
  }

  package var description: String {
    var literal = [CChar](repeating: 0, count: Int(INET6_ADDRSTRLEN))
    inet_ntop(isV6 ? AF_INET6 : AF_INET, bytes, &literal, socklen_t(literal.count))
    guard scope != 0 else { return String(nulTerminated: literal) }
    var name = [CChar](repeating: 0, count: Int(IF_NAMESIZE))
    let zone = if_indextoname(scope, &name) == nil ? "\(scope)" : String(nulTerminated: name)
    return "\(String(nulTerminated: literal))%\(zone)"
  }

  private static let mappedPrefix: [UInt8] = Array(repeating: 0, count: 10) + [0xFF, 0xFF]

  private static func isLinkLocalV6(_ bytes: [UInt8]) -> Bool {
    bytes.count == 16 && bytes[0] == 0xFE && bytes[1] & 0xC0 == 0x80
  }
}
