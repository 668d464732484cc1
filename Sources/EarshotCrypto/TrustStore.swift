internal import COpenSSL

/// The certificate authorities to which peers must chain.
///
/// Safe to share because OpenSSL locks a store, and this one is complete before it is shared.
package final class TrustStore: @unchecked Sendable {
  private let store = X509_STORE_new()

  package init(pem: [UInt8]) throws(OpenSSLError) {
    let roots = try Certificate.all(inPEM: pem)
    guard !roots.isEmpty else { throw OpenSSLError("it holds no PEM certificate") }
    for root in roots { require(X509_STORE_add_cert(store, root.handle)) }
    // Every certificate in the file is a trust anchor, even an intermediate one.
    require(X509_STORE_set_flags(store, UInt(X509_V_FLAG_PARTIAL_CHAIN)))
    // A store by itself would accept MD5, SHA-1 and RSA keys under 2,048 bits.
    X509_VERIFY_PARAM_set_auth_level(X509_STORE_get0_param(store), 2)
  }

  deinit { X509_STORE_free(store) }

  package struct VerificationFailure: Sendable {
    /// Whether a certificate has expired or is not valid yet.
    package let isOutsideValidity: Bool
    package let reason: String
  }

  func verificationFailure(for leaf: OpaquePointer?, intermediates: OpaquePointer?)
    -> VerificationFailure?
  {
    let check = X509_STORE_CTX_new()
    defer { X509_STORE_CTX_free(check) }
    require(X509_STORE_CTX_init(check, store, leaf, intermediates))
    if X509_verify_cert(check) == 1 { return nil }
    ERR_clear_error()
    let code = X509_STORE_CTX_get_error(check)
    return VerificationFailure(
      isOutsideValidity: code == X509_V_ERR_CERT_HAS_EXPIRED
        || code == X509_V_ERR_CERT_NOT_YET_VALID,
      reason: String(cString: X509_verify_cert_error_string(Int(code))))
  }
}
