internal import COpenSSL

/// Sets up another library's TLS client to show an identity, and to talk to one certificate alone.
package final class CertificatePin: Sendable {
  private let identity: Identity
  private let fingerprint: [UInt8]

  /// `fingerprint` is the SHA-256 of the server's certificate.
  package init(_ fingerprint: [UInt8], showing identity: Identity) {
    self.fingerprint = fingerprint
    self.identity = identity
  }

  /// `context` is an `SSL_CTX`, whose connections this must outlive. Returns false if it fails.
  package func apply(to context: UnsafeMutableRawPointer) -> Bool {
    let handle = OpaquePointer(context)
    SSL_CTX_set_verify(handle, SSL_VERIFY_PEER, nil)
    SSL_CTX_set_cert_verify_callback(
      handle,
      { check, pin in
        let wanted = pin.map { Unmanaged<CertificatePin>.fromOpaque($0).takeUnretainedValue() }
        let shown = X509_STORE_CTX_get0_cert(check).map(Certificate.fingerprint)
        if let shown, shown == wanted?.fingerprint { return 1 }
        X509_STORE_CTX_set_error(check, X509_V_ERR_CERT_REJECTED)
        return 0
      }, Unmanaged.passUnretained(self).toOpaque())
    return identity.install(in: handle)
  }
}
