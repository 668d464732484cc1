import EarshotIO
import EarshotModels
import EarshotProtocol

/// How a gateway presents itself to the others in its room.
package struct Presence: Equatable, Sendable {
  /// Nil while it is not advertising: it can be reached for its sessions, but is not to be shown.
  package var name: DisplayName?
  package var info: DiscoveryInfo
  /// Where it may be reached directly.
  package var addresses: [SocketAddress]

  package init(name: DisplayName?, info: DiscoveryInfo, addresses: [SocketAddress]) {
    self.name = name
    self.info = info
    self.addresses = addresses
  }
}

extension Presence: WireValue {
  private static let addressLimit = 32

  package init(from reader: inout WireReader) throws(WireError) {
    self.init(name: try reader.read(), info: try reader.read(), addresses: [])
    for _ in 0..<(try reader.read(UInt8.self)) {
      let host = IPAddress(bytes: try reader.read())
      let port: UInt16 = try reader.read()
      if let host { addresses.append(SocketAddress(host, port: port)) }
    }
    addresses = sharedAddresses
  }

  package func write(to writer: inout WireWriter) {
    let shared = sharedAddresses
    writer.write(name, name == nil ? DiscoveryInfo() : info, UInt8(shared.count))
    for address in shared { writer.write(address.host.bytes, address.port) }
  }

  /// A link-local address means nothing without the interface, which only mDNS can tell.
  private var sharedAddresses: [SocketAddress] {
    let usable = addresses.filter {
      $0.port != 0 && !$0.host.isLinkLocalV6 && !$0.host.isMulticast && !$0.host.isUnspecified
    }
    return Array(usable.prefix(Self.addressLimit))
  }
}
