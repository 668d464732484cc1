import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

// The talk between a gateway and its discovery child. Both are one binary, so it has no versions.

/// To the child: all that it is to do. Each replaces the last, and has it repeat its findings.
struct Orders: Equatable {
  var id: PeerID
  var service: ServiceType
  var interfaceNames: [String]
  /// The interfaces that carry multicast now.
  var interfaceIndexes: [UInt32] = []
  var publication: Publication?
  var isBrowsing = false

  var isIdle: Bool { publication == nil && !isBrowsing }
}

extension Orders: Frame {
  static let type: UInt8 = 1

  init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      id: reader.read(), service: reader.read(), interfaceNames: reader.read(),
      interfaceIndexes: reader.read(), publication: reader.read(), isBrowsing: reader.read())
  }

  func write(to writer: inout WireWriter) {
    writer.write(id, service, interfaceNames, interfaceIndexes, publication, isBrowsing)
  }
}

/// From the child: all that it now hears under one ID. An empty one means that the peer is gone.
struct Finding: Equatable {
  static let peerLimit = 1000
  static let claimLimit = 4
  static let addressLimit = 32

  var id: PeerID
  /// The newest first. There are several just after a change, or when two processes share the ID.
  var claims: [Claim] = []
  var addresses: [SocketAddress] = []

  var isComplete: Bool { !claims.isEmpty && !addresses.isEmpty }
}

extension Finding: Frame {
  static let type: UInt8 = 2

  init(from reader: inout WireReader) throws(WireError) {
    try self.init(id: reader.read(), claims: reader.read())
    let count = try reader.read(UInt32.self)
    guard claims.count <= Self.claimLimit, count <= Self.addressLimit else {
      throw WireError("a finding is too large")
    }
    for _ in 0..<count {
      try addresses.append(
        SocketAddress(reader.read(ScopedAddress.self).address, port: reader.read()))
    }
  }

  func write(to writer: inout WireWriter) {
    writer.write(id, claims, UInt32(addresses.count))
    for address in addresses { writer.write(ScopedAddress(address.host), address.port) }
  }
}

/// From the child, as its heartbeat: whether it has the multicast DNS port.
struct PortStatus: Equatable {
  static let interval = Duration.seconds(5)

  /// The `errno` of binding for each protocol, and 0 for success.
  var ipv4: Int32 = 0
  var ipv6: Int32 = 0

  var isUsable: Bool { ipv4 == 0 || ipv6 == 0 }

  /// A kernel without IPv6 is no fault.
  var obstacles: [String] {
    [("IPv4", ipv4), ("IPv6", ipv6)].filter { $1 != 0 && $1 != EAFNOSUPPORT }
      .map { "\($0) (\(SystemError("bind", code: $1).reason))" }
  }

  var summary: String {
    "Discovery cannot use UDP port 5353 for \(obstacles.joined(separator: " or "))."
  }
}

extension PortStatus: Frame {
  static let type: UInt8 = 3

  init(from reader: inout WireReader) throws(WireError) {
    try self.init(ipv4: Int32(reader.read(UInt16.self)), ipv6: Int32(reader.read(UInt16.self)))
  }

  func write(to writer: inout WireWriter) {
    writer.write(UInt16(clamping: ipv4), UInt16(clamping: ipv6))
  }
}

/// From the child: it has forgotten what it found, and will not say who of those is gone.
struct CacheLost {}

extension CacheLost: Frame {
  static let type: UInt8 = 4

  init(from reader: inout WireReader) {}

  func write(to writer: inout WireWriter) {}
}

/// From the child: why it exits.
struct LastWords {
  var failure: Failure
}

extension LastWords: Frame {
  static let type: UInt8 = 5

  init(from reader: inout WireReader) throws(WireError) { try self.init(failure: reader.read()) }

  func write(to writer: inout WireWriter) { writer.write(failure) }
}
