internal import COpenSSL

/// The settings of TLS under one identity. Safe to share, as OpenSSL's contexts are.
package final class TLSContext: @unchecked Sendable {
  package enum Purpose: Sendable {
    /// Mutual TLS 1.3.
    case peerLinks
    /// TLS 1.2 too. A client that is asked for a certificate may still show none.
    case httpsServer(asksForCertificate: Bool)
  }

  let handle = SSL_CTX_new(TLS_method())
  let bytesPerKey: Int

  /// One AES-GCM key is good for about 360 GiB (RFC 8446, section 5.5), and OpenSSL 3.0 never
  /// changes it unasked. ChaCha20 is used if it is `preferred` at either end.
  package init(
    identity: Identity, for purpose: Purpose = .peerLinks, bytesPerKey: Int = 64 << 30,
    preferring preferred: Cipher = .fastestHere
  )
    throws(OpenSSLError)
  {
    self.bytesPerKey = bytesPerKey
    let ciphers = [preferred] + Cipher.allCases.filter { $0 != preferred }
    require(earshot_configure_tls(handle, ciphers.map(\.rawValue).joined(separator: ":")))
    guard identity.install(in: handle) else {
      throw OpenSSLError("TLS cannot use its key and certificates")
    }
    switch purpose {
    case .peerLinks:
      SSL_CTX_set_verify(handle, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nil)
    case .httpsServer(let asks):
      require(earshot_allow_tls12(handle))
      SSL_CTX_set_verify(handle, asks ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nil)
    }
    // The handshake proves that the peer holds its key. Whether that key is the wanted one is
    // checked afterwards, when both ends know each other and a refusal can give its reason.
    SSL_CTX_set_cert_verify_callback(handle, { _, _ in 1 }, nil)
  }

  deinit { SSL_CTX_free(handle) }
}

extension Identity {
  /// Gives an `SSL_CTX` the key and the chain. Returns false if it refuses them.
  func install(in context: OpaquePointer?) -> Bool {
    SSL_CTX_use_certificate(context, chain[0].handle) == 1
      && SSL_CTX_use_PrivateKey(context, key) == 1
      && chain.dropFirst().allSatisfy { earshot_add_chain_certificate(context, $0.handle) == 1 }
  }
}
