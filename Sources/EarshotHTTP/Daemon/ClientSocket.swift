import EarshotIO
import Glibc

/// A socket that the library owns, for any thread to use until the library closes it.
final class ClientSocket: Sendable {
  let localAddress: SocketAddress?
  let remoteAddress: SocketAddress?

  private let number: Locked<Int32?>
  private let knownOwner = Locked<uid_t?>(nil)

  init(_ number: Int32) {
    self.number = Locked(number)
    localAddress = SocketAddress { getsockname(number, $0, &$1) }
    remoteAddress = SocketAddress { getpeername(number, $0, &$1) }
  }

  /// The local user whose socket is the other end.
  var owner: uid_t? {
    knownOwner.withLock { known in
      if known == nil, let localAddress, let remoteAddress {
        let found = SocketOwner.of(remoteAddress, connectedTo: localAddress)
        // Once this connection is reset or closed, its two addresses may be another's.
        whileOpen { number in
          if SocketAddress(filledBy: { getpeername(number, $0, &$1) }) != nil { known = found }
        }
      }
      return known
    }
  }

  /// How many bytes have arrived that the library has yet to read.
  var unreadBytes: Int {
    var count: Int32 = 0
    whileOpen { _ = ioctl($0, UInt(FIONREAD), &count) }
    return Int(count)
  }

  /// The number is about to be closed, and may then be given to another socket.
  func forget() { number.withLock { $0 = nil } }

  func shutDown() { whileOpen { shutdown($0, Int32(SHUT_RDWR)) } }

  /// Makes epoll report once more that the client has hung up. False once the socket is closed.
  func signalEndOfInput() -> Bool { whileOpen { shutdown($0, Int32(SHUT_RD)) } }

  /// Sends as much of `bytes` as the kernel takes at once, and then the end of the stream.
  func sendLast(_ bytes: [UInt8]) {
    whileOpen { number in
      _ = send(number, bytes, bytes.count, Int32(MSG_NOSIGNAL | MSG_DONTWAIT))
      shutdown(number, Int32(SHUT_WR))
    }
  }

  /// Ends the connection so that the client's next read fails.
  func reset() {
    var nowhere = sockaddr()
    nowhere.sa_family = sa_family_t(AF_UNSPEC)
    whileOpen { _ = connect($0, &nowhere, socklen_t(MemoryLayout<sockaddr>.size)) }
  }

  @discardableResult
  private func whileOpen(_ use: (Int32) -> Void) -> Bool {
    number.withLock { $0.map(use) != nil }
  }
}
