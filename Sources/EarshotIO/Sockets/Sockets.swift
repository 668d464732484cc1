internal import CLinux
import Glibc

/// Making and using TCP, UDP and local sockets.
extension AsyncDescriptor {
  /// A TCP socket that listens on `address`. An IPv6 one leaves IPv4 to a socket of its own.
  package static func listening(on address: SocketAddress) throws(SystemError) -> AsyncDescriptor {
    let socket = try open(SOCK_STREAM, for: address)
    socket.enable(SO_REUSEADDR, level: SOL_SOCKET)
    try socket.bind(to: address)
    try systemCall("listen on \(address)") { listen(socket.number, SOMAXCONN) }
    return socket
  }

  package static func datagrams(on address: SocketAddress) throws(SystemError) -> AsyncDescriptor {
    let socket = try open(SOCK_DGRAM, for: address)
    try socket.bind(to: address)
    return socket
  }

  package static func connected(to address: SocketAddress) async throws -> AsyncDescriptor {
    let socket = try open(SOCK_STREAM, for: address)
    socket.enable(TCP_NODELAY, level: Int32(IPPROTO_TCP))
    while true {
      // Connecting again is how a non-blocking socket tells how the attempt went.
      let code = address.withSockaddr { connect(socket.number, $0, $1) == 0 ? EISCONN : errno }
      switch code {
      case EISCONN: return socket
      case EINPROGRESS, EALREADY, EINTR: try await socket.wait(until: .writable)
      default: throw SystemError("connect to \(address)", code: code)
      }
    }
  }

  /// Two local sockets, each of which reads what the other writes.
  package static func pair() throws(SystemError) -> (AsyncDescriptor, AsyncDescriptor) {
    var ends: [Int32] = [-1, -1]
    try systemCall("make a socket pair") {
      socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends)
    }
    return (AsyncDescriptor(owning: ends[0]), AsyncDescriptor(owning: ends[1]))
  }

  package func accept() async throws -> AsyncDescriptor {
    let accepted = try await retrying("accept a connection", when: .readable) {
      earshot_accept4(number, nil, nil, Int32(SOCK_CLOEXEC.rawValue))
    }
    let socket = AsyncDescriptor(owning: accepted)
    socket.enable(TCP_NODELAY, level: Int32(IPPROTO_TCP))
    return socket
  }

  /// Sends one datagram without waiting, and tells whether the kernel took it.
  @discardableResult
  package func sendDatagram(_ bytes: [UInt8], to address: SocketAddress) -> Bool {
    address.withSockaddr { sendto(number, bytes, bytes.count, 0, $0, $1) } == bytes.count
  }

  package var localAddress: SocketAddress? { SocketAddress { getsockname(number, $0, &$1) } }
  package var remoteAddress: SocketAddress? { SocketAddress { getpeername(number, $0, &$1) } }

  private static func open(
    _ type: __socket_type, for address: SocketAddress
  ) throws(SystemError) -> AsyncDescriptor {
    let number = try systemCall("open a socket for \(address)") {
      socket(address.family, Int32(type.rawValue | SOCK_CLOEXEC.rawValue), 0)
    }
    return AsyncDescriptor(owning: number)
  }

  private func bind(to address: SocketAddress) throws(SystemError) {
    if address.host.isV6 { enable(IPV6_V6ONLY, level: Int32(IPPROTO_IPV6)) }
    try systemCall("listen on \(address)") { address.withSockaddr { Glibc.bind(number, $0, $1) } }
  }

  private func enable(_ option: Int32, level: Int32) {
    var on: Int32 = 1
    setsockopt(number, level, option, &on, socklen_t(MemoryLayout<Int32>.size))
  }
}
