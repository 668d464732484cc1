import Glibc

/// An address and a port.
package struct SocketAddress: Hashable, Sendable, CustomStringConvertible {
  package var host: IPAddress
  package var port: UInt16

  package init(_ host: IPAddress, port: UInt16) {
    self.host = host
    self.port = port
  }

  /// Nil for a family other than IPv4 and IPv6.
  package init?(_ address: UnsafePointer<sockaddr>) {
    let raw = UnsafeRawPointer(address)
    switch Int32(address.pointee.sa_family) {
    case AF_INET:
      let v4 = raw.loadUnaligned(as: sockaddr_in.self)
      let host = IPAddress(checked: withUnsafeBytes(of: v4.sin_addr, Array.init), scope: 0)
      self.init(host, port: UInt16(bigEndian: v4.sin_port))
    case AF_INET6:
      let v6 = raw.loadUnaligned(as: sockaddr_in6.self)
      let bytes = withUnsafeBytes(of: v6.sin6_addr, Array.init)
      self.init(
        IPAddress(checked: bytes, scope: v6.sin6_scope_id), port: UInt16(bigEndian: v6.sin6_port))
    default:
      return nil
    }
  }

  /// The address that a call such as `getsockname` or `recvfrom` fills in.
  package init?(filledBy call: (UnsafeMutablePointer<sockaddr>, inout socklen_t) -> Void) {
    let storage = UnsafeMutablePointer<sockaddr_storage>.allocate(capacity: 1)
    defer { storage.deallocate() }
    storage.initialize(to: sockaddr_storage())
    let address = UnsafeMutableRawPointer(storage).assumingMemoryBound(to: sockaddr.self)
    var length = socklen_t(MemoryLayout<sockaddr_storage>.size)
    call(address, &length)
    self.init(address)
  }

  package var family: Int32 { host.isV6 ? AF_INET6 : AF_INET }
  package var description: String { host.isV6 ? "[\(host)]:\(port)" : "\(host):\(port)" }

  package func withSockaddr<Result>(
    _ body: (UnsafePointer<sockaddr>, socklen_t) -> Result
  ) -> Result {
    func lend<Address>(_ address: Address) -> Result {
      withUnsafePointer(to: address) {
        body(
          UnsafeRawPointer($0).assumingMemoryBound(to: sockaddr.self),
          socklen_t(MemoryLayout<Address>.size))
      }
    }
    if host.isV6 {
      var v6 = sockaddr_in6()
      v6.sin6_family = sa_family_t(AF_INET6)
      v6.sin6_port = port.bigEndian
      v6.sin6_scope_id = host.scope
      withUnsafeMutableBytes(of: &v6.sin6_addr) { $0.copyBytes(from: host.bytes) }
      return lend(v6)
    }
    var v4 = sockaddr_in()
    v4.sin_family = sa_family_t(AF_INET)
    v4.sin_port = port.bigEndian
    withUnsafeMutableBytes(of: &v4.sin_addr) { $0.copyBytes(from: host.bytes) }
    return lend(v4)
  }
}
