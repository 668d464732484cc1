import EarshotHTTP
import EarshotIO

/// Whom a limit applies to: an IPv4 address, or an IPv6 network, of which one host has a whole /64.
struct ClientAddress: Hashable {
  private let prefix: [UInt8]

  /// A proxy on this computer or a private network is believed about the client that it serves.
  init(of request: Request) {
    var address = request.remoteAddress?.host
    if let proxy = address, Self.isPrivate(proxy),
      let last = request.headers.all("X-Forwarded-For").last?.split(separator: ",").last
    {
      address = IPAddress(last.filter { !$0.isWhitespace }) ?? proxy
    }
    prefix = Array(address?.bytes.prefix(8) ?? [])
  }

  private static func isPrivate(_ address: IPAddress) -> Bool {
    let (first, second) = (address.bytes[0], address.bytes[1])
    if address.isLoopback { return true }
    if address.isV6 { return first & 0xFE == 0xFC }
    return first == 10 || (first == 172 && second >> 4 == 1) || (first == 192 && second == 168)
  }
}
