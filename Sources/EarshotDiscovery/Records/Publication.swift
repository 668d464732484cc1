import EarshotIO
import EarshotModels
import EarshotProtocol

/// Everything that goes into this gateway's own records.
struct Publication: Equatable {
  struct Address: Equatable {
    var interface: UInt32
    var address: IPAddress
  }

  var claim: Claim
  var port: UInt16
  var addresses: [Address]
  /// Set while a clone is heard, so that the two stop correcting each other's records.
  var isShared: Bool

  func records(of id: PeerID, names: ServiceNames) -> [Record] {
    let instance = names.instance(id)
    let host = names.host(id)
    // Avahi drops what contradicts a unique record of its own, so clones never hear each other's
    // TXT record. They hear this shared one.
    let marker = Claim(name: claim.name, info: DiscoveryInfo(), run: claim.run)
    return [
      Record(name: ServiceNames.allTypes, content: .pointer(to: names.type)),
      Record(name: names.type, content: .pointer(to: instance), lifetime: Record.listingLifetime),
      Record(name: instance, content: .service(host: host, port: port), isUnique: !isShared),
      Record(name: instance, content: .text(claim.strings(for: id)), isUnique: !isShared),
      Record(name: host, content: .text(marker.strings(for: id))),
    ]
      + addresses.map {
        Record(
          name: host, content: .address($0.address), interface: $0.interface, isUnique: !isShared)
      }
  }
}

extension Publication: WireValue {
  init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      claim: reader.read(), port: reader.read(), addresses: reader.read(), isShared: reader.read())
  }

  func write(to writer: inout WireWriter) { writer.write(claim, port, addresses, isShared) }
}

extension Publication.Address: WireValue {
  init(from reader: inout WireReader) throws(WireError) {
    try self.init(interface: reader.read(), address: reader.read(ScopedAddress.self).address)
  }

  func write(to writer: inout WireWriter) { writer.write(interface, ScopedAddress(address)) }
}

/// An address with its interface index, which means something only on this computer.
struct ScopedAddress: WireValue {
  let address: IPAddress

  init(_ address: IPAddress) { self.address = address }

  init(from reader: inout WireReader) throws(WireError) {
    guard let address = try IPAddress(bytes: reader.read(), scope: reader.read()) else {
      throw WireError("an address is neither IPv4 nor IPv6")
    }
    self.address = address
  }

  func write(to writer: inout WireWriter) { writer.write(address.bytes, address.scope) }
}
