import Foundation

/// A TCP connection from a test host. Every call gives up after a while rather than hang.
package final class TestSocket: Sendable {
  package let descriptor: Int32

  /// Connects from `host` to a numeric IPv4 or IPv6 address. With no host it connects from the
  /// test process, to a server that runs inside it.
  package init(from host: TestHost?, to address: String, port: Int) async throws {
    let family = address.contains(":") ? AF_INET6 : AF_INET
    let descriptor =
      try host?.makeSocket(family: family)
      ?? socket(family, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
    self.descriptor = descriptor
    var limit = timeval(tv_sec: 2 * Int(patience.components.seconds), tv_usec: 0)
    for option in [SO_RCVTIMEO, SO_SNDTIMEO] {
      setsockopt(descriptor, SOL_SOCKET, option, &limit, socklen_t(MemoryLayout<timeval>.size))
    }
    var on: Int32 = 1
    setsockopt(descriptor, Int32(IPPROTO_TCP), TCP_NODELAY, &on, 4)

    try await offThread {
      var hints = addrinfo()
      hints.ai_flags = AI_NUMERICHOST
      var list: UnsafeMutablePointer<addrinfo>?
      guard getaddrinfo(address, "\(port)", &hints, &list) == 0, let found = list?.pointee else {
        throw TestFailure("\(address) is not a numeric address")
      }
      defer { freeaddrinfo(list) }
      _ = try Self.retrying("Connecting to \(address) port \(port)") {
        Int(connect(descriptor, found.ai_addr, found.ai_addrlen))
      }
    }
  }

  deinit { Glibc.close(descriptor) }

  package func send(_ data: Data) async throws {
    try await offThread { [self] in
      var rest = data
      while !rest.isEmpty {
        let sent = try Self.retrying("Sending") {
          rest.withUnsafeBytes {
            Glibc.send(descriptor, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL))
          }
        }
        rest = rest.dropFirst(sent)
      }
    }
  }

  package func send(_ text: String) async throws {
    try await send(Data(text.utf8))
  }

  /// The next bytes, or nil once the other end has closed.
  package func receive() async throws -> Data? {
    try await offThread { [self] in
      let buffer = UnsafeMutableRawPointer.allocate(byteCount: 64 << 10, alignment: 1)
      defer { buffer.deallocate() }
      let count = try Self.retrying("Receiving") { recv(descriptor, buffer, 64 << 10, 0) }
      return count == 0 ? nil : Data(bytes: buffer, count: count)
    }
  }

  /// All that comes until the other end closes.
  package func receiveAll() async throws -> Data {
    var all = Data()
    while let more = try await receive() { all += more }
    return all
  }

  /// Ends the connection, and with it any call that waits on it.
  package func close() {
    shutdown(descriptor, Int32(SHUT_RDWR))
  }

  /// Whether the other end has neither sent anything unread nor closed.
  package var isQuiet: Bool {
    var watch = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
    return poll(&watch, 1, 0) == 0
  }

  /// A call on a socket with a time limit is interrupted even by a signal that is ignored.
  private static func retrying(_ action: String, _ call: () -> Int) throws -> Int {
    while true {
      let result = call()
      if result >= 0 { return result }
      if errno == EAGAIN { errno = ETIMEDOUT }
      guard errno == EINTR else { throw TestFailure(errnoOf: action) }
    }
  }
}
