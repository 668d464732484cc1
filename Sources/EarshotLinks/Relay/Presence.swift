import EarshotEncoding
import EarshotModels
import EarshotSystem

/// What a gateway tells the others in its room about itself.
package struct Presence: Equatable, Sendable {
  /// Nil while it is not advertising: it can be reached for its sessions, but is not to be shown.
  package var name: DisplayName?
  package var info: DiscoveryInfo
  /// Where it may be reached directly.
  package var addresses: [SocketAddress]
  package var apps: [AppName]
  package var listsGroups: Bool

  package init(
    name: DisplayName?, info: DiscoveryInfo, addresses: [SocketAddress], apps: [AppName] = [],
    listsGroups: Bool = false
  ) {
    self.name = name
    self.info = info
    self.addresses = addresses
    self.apps = apps
    self.listsGroups = listsGroups
  }
}

extension Presence: BinaryCodable {
  private static let addressLimit = 32

  package init(from reader: inout BinaryReader) throws(FormatError) {
    self.init(name: try reader.read(), info: try reader.read(), addresses: [])
    for _ in 0..<(try reader.read(UInt8.self)) {
      let host = IPAddress(bytes: try reader.read())
      let port: UInt16 = try reader.read()
      if let host { addresses.append(SocketAddress(host, port: port)) }
    }
    addresses = sharedAddresses
    if !reader.isAtEnd { apps = AppName.listing(try reader.read([AppName].self)) }
    if !reader.isAtEnd { listsGroups = try reader.read() }
  }

  package func write(to writer: inout BinaryWriter) {
    let shared = sharedAddresses
    writer.write(name, name == nil ? DiscoveryInfo() : info, UInt8(shared.count))
    for address in shared { writer.write(address.host.bytes, address.port) }
    writer.write(name == nil ? [] : apps, name != nil && listsGroups)
  }

  /// A link-local address means nothing without the interface, which only mDNS can tell.
  private var sharedAddresses: [SocketAddress] {
    let usable = addresses.filter {
      $0.port != 0 && !$0.host.isLinkLocalV6 && !$0.host.isMulticast && !$0.host.isUnspecified
    }
    return Array(usable.prefix(Self.addressLimit))
  }
}
