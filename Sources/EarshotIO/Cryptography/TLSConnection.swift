internal import COpenSSL
import EarshotModels
import Glibc

/// The settings of mutual TLS 1.3 under one identity. Safe to share, as OpenSSL's contexts are.
package final class TLSContext: @unchecked Sendable {
  fileprivate let handle = SSL_CTX_new(TLS_method())

  fileprivate let bytesPerKey: Int

  /// One AES-GCM key is good for about 360 GiB (RFC 8446, section 5.5), and OpenSSL 3.0 never
  /// changes it unasked.
  package init(identity: Identity, bytesPerKey: Int = 64 << 30) throws(OpenSSLError) {
    self.bytesPerKey = bytesPerKey
    require(earshot_configure_tls(handle))
    guard SSL_CTX_use_certificate(handle, identity.chain[0].handle) == 1,
      SSL_CTX_use_PrivateKey(handle, identity.key) == 1,
      identity.chain.dropFirst().allSatisfy({
        earshot_add_chain_certificate(handle, $0.handle) == 1
      })
    else { throw OpenSSLError("TLS cannot use its key and certificates") }
    // The handshake proves that the peer holds its key. Whether that key is the wanted one is
    // checked afterwards, when both ends know each other and a refusal can give its reason.
    SSL_CTX_set_verify(handle, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nil)
    SSL_CTX_set_cert_verify_callback(handle, { _, _ in 1 }, nil)
  }

  deinit { SSL_CTX_free(handle) }
}

/// A TLS connection whose encryption runs on the executor that calls it.
///
/// It may be handed from one executor to another, but is used by one at a time, where one task may
/// read while another writes. Only `close` is for any thread.
package final class TLSConnection: @unchecked Sendable {
  package enum Role: Sendable { case client, server }

  package let socket: AsyncDescriptor
  package let peerKey: [UInt8]
  package let peer: PeerID
  private let session: TLSSession

  /// Shakes hands over `socket`.
  package init(over socket: AsyncDescriptor, as role: Role, context: TLSContext) async throws {
    let session = TLSSession(socket: socket, context: context)
    let handle = session.handle
    _ = try await session.drive { role == .client ? SSL_connect(handle) : SSL_accept(handle) }
    guard let leaf = SSL_get1_peer_certificate(handle),
      let key = Certificate(owning: leaf).publicKey
    else { throw OpenSSLError("The peer showed no usable certificate") }
    self.socket = socket
    self.session = session
    peerKey = key
    peer = PeerID(keyDigest: SHA256.digest(key))
  }

  /// What `authority` has against the peer's certificate chain, if anything.
  package func objection(of authority: Authority) -> Authority.Objection? {
    authority.objection(
      to: SSL_get0_peer_certificate(session.handle),
      intermediates: SSL_get_peer_cert_chain(session.handle))
  }

  /// Bytes that only the two ends of this connection can compute (RFC 8446, section 7.5).
  package func exportedSecret(label: String, count: Int) -> [UInt8] {
    var secret = [UInt8](repeating: 0, count: count)
    require(
      SSL_export_keying_material(session.handle, &secret, count, label, label.utf8.count, nil, 0, 0)
    )
    return secret
  }

  /// Spends memory so that one system call carries many records. Writes then need a `flush`.
  package func useLargeBuffers() { earshot_use_large_buffers(session.handle, 256 * 1024) }

  /// Returns the number of bytes read, at least 1. Throws `ConnectionClosed` at the end.
  package func read(into buffer: UnsafeMutableRawBufferPointer) async throws -> Int {
    try await session.drive {
      SSL_read(session.handle, buffer.baseAddress, Int32(clamping: buffer.count))
    }
  }

  /// Pages are touched only as bytes arrive, so a length that a peer only claims costs no memory.
  package func read(exactly count: Int, progress: () -> Void = {}) async throws -> [UInt8] {
    var bytes = [UInt8](unsafeUninitializedCapacity: count) { $1 = count }
    var filled = 0
    while filled < count {
      filled += try await session.drive {
        bytes.withUnsafeMutableBytes {
          SSL_read(session.handle, $0.baseAddress?.advanced(by: filled), Int32($0.count - filled))
        }
      }
      progress()
    }
    return bytes
  }

  package func write(_ bytes: UnsafeRawBufferPointer) async throws {
    try await session.write(bytes.count) { SSL_write(session.handle, bytes.baseAddress, $0) }
  }

  package func write(_ bytes: [UInt8]) async throws {
    try await session.write(bytes.count) { SSL_write(session.handle, bytes, $0) }
  }

  package func flush() async throws {
    _ = try await socket.retrying("write", when: .writable) { earshot_flush(session.handle) }
  }

  package func close() { socket.close() }
}

/// The other end has closed the connection.
package struct ConnectionClosed: Error, CustomStringConvertible {
  package init() {}

  package var description: String { "The other end closed the connection" }
}

private final class TLSSession {
  let handle: OpaquePointer?
  private let socket: AsyncDescriptor
  private let bytesPerKey: Int
  private var bytesUnderKey = 0

  init(socket: AsyncDescriptor, context: TLSContext) {
    bytesPerKey = context.bytesPerKey
    self.socket = socket
    handle = SSL_new(context.handle)
    require(SSL_set_fd(handle, socket.number))
  }

  deinit { SSL_free(handle) }

  func write(_ count: Int, by call: (Int32) -> Int32) async throws {
    guard count > 0 else { return }
    if bytesUnderKey >= bytesPerKey, SSL_key_update(handle, SSL_KEY_UPDATE_NOT_REQUESTED) == 1 {
      bytesUnderKey = 0
    }
    bytesUnderKey += count
    do {
      _ = try await drive { call(Int32(count)) }
    } catch let error as CancellationError {
      // OpenSSL would take the next write for the rest of this one.
      socket.close()
      throw error
    }
  }

  /// Repeats an OpenSSL call, waiting for the socket in between, until it succeeds or fails.
  func drive(_ call: () -> Int32) async throws -> Int {
    while true {
      ERR_clear_error()
      let result = call()
      if result > 0 { return Int(result) }
      let code = errno
      switch SSL_get_error(handle, result) {
      case SSL_ERROR_WANT_READ: try await socket.wait(until: .readable)
      case SSL_ERROR_WANT_WRITE: try await socket.wait(until: .writable)
      case SSL_ERROR_ZERO_RETURN: throw ConnectionClosed()
      case SSL_ERROR_SYSCALL: throw SystemError("use the connection", code: code)
      default: throw OpenSSLError("TLS failed")
      }
    }
  }
}
