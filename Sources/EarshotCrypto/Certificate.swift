internal import COpenSSL

/// An X.509 certificate. Safe to share because it is never changed once it has been wrapped.
final class Certificate: @unchecked Sendable {
  let handle: OpaquePointer

  init(owning handle: OpaquePointer) { self.handle = handle }

  deinit { X509_free(handle) }

  /// Every certificate in `pem`, in order.
  static func all(inPEM pem: [UInt8]) throws(OpenSSLError) -> [Certificate] {
    ERR_clear_error()
    let found = withMemoryBIO(reading: pem) { source in
      Array(sequence(state: source) { PEM_read_bio_X509($0, nil, nil, nil).map(Certificate.init) })
    }
    guard earshot_is_end_of_pem() != 0 else { throw OpenSSLError("a certificate in it is damaged") }
    ERR_clear_error()
    return found
  }

  /// It only carries the key through TLS, so it names nobody and never expires (RFC 5280, 4.1.2.5).
  static func selfSigned(by key: OpaquePointer) -> Certificate {
    let certificate = Certificate(owning: X509_new())
    let handle = certificate.handle
    let name = X509_get_subject_name(handle)
    require(X509_set_version(handle, Int(X509_VERSION_3)))
    require(ASN1_INTEGER_set(X509_get_serialNumber(handle), 1))
    require(ASN1_TIME_set_string_X509(X509_getm_notBefore(handle), "19700101000000Z"))
    require(ASN1_TIME_set_string_X509(X509_getm_notAfter(handle), "99991231235959Z"))
    require(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, "earshot", -1, -1, 0))
    require(X509_set_issuer_name(handle, name))
    require(X509_set_pubkey(handle, key))
    require(X509_sign(handle, key, nil))
    return certificate
  }

  /// The SHA-256 of a certificate's DER form.
  static func fingerprint(of handle: OpaquePointer) -> [UInt8] {
    var digest = [UInt8](repeating: 0, count: SHA256.size)
    require(X509_digest(handle, EVP_sha256(), &digest, nil))
    return digest
  }

  /// The key as a DER SubjectPublicKeyInfo; nil if OpenSSL cannot read it.
  var publicKey: [UInt8]? {
    var encoded: UnsafeMutablePointer<UInt8>?
    let length = i2d_PUBKEY(X509_get0_pubkey(handle), &encoded)
    guard length > 0, let encoded else { return nil }
    defer { CRYPTO_free(encoded, nil, 0) }
    return Array(UnsafeBufferPointer(start: encoded, count: Int(length)))
  }
}

func withMemoryBIO<Result>(reading bytes: [UInt8], _ body: (OpaquePointer?) -> Result) -> Result {
  let source = BIO_new(BIO_s_mem())
  defer { BIO_free(source) }
  BIO_write(source, bytes, Int32(clamping: bytes.count))
  return body(source)
}
