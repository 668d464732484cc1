internal import COpenSSL
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Glibc

/// A TLS connection whose encryption runs on the executor that calls it.
///
/// It may be handed from one executor to another, but is used by one at a time, where one task may
/// read while another writes. Only `close` is for any thread.
package final class TLSConnection: @unchecked Sendable {
  package enum Role: Sendable { case client, server }

  package let socket: AsyncDescriptor
  package let peer: PeerID
  private let session: TLSSession

  /// Performs the TLS handshake over `socket`.
  package init(over socket: AsyncDescriptor, as role: Role, context: TLSContext) async throws {
    let session = TLSSession(socket: socket, context: context)
    let handle = session.handle
    _ = try await session.drive { role == .client ? SSL_connect(handle) : SSL_accept(handle) }
    guard let leaf = SSL_get1_peer_certificate(handle),
      let key = Certificate(owning: leaf).publicKey
    else { throw OpenSSLError("The peer showed no usable certificate") }
    self.socket = socket
    self.session = session
    peer = PeerID(keyDigest: SHA256.digest(key))
  }

  var cipher: Cipher? {
    Cipher(rawValue: String(cString: SSL_CIPHER_get_name(SSL_get_current_cipher(session.handle))))
  }

  /// Verifies the peer's certificate chain, and returns nil if it is trusted.
  package func verificationFailure(against trustStore: TrustStore) -> TrustStore
    .VerificationFailure?
  {
    trustStore.verificationFailure(
      for: SSL_get0_peer_certificate(session.handle),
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
