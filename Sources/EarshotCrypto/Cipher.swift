internal import COpenSSL

/// The ciphers of TLS 1.3 that links may use.
package enum Cipher: String, CaseIterable, Sendable {
  case aes = "TLS_AES_128_GCM_SHA256"
  case chaCha = "TLS_CHACHA20_POLY1305_SHA256"

  /// AES is about three times as fast as ChaCha20 where the processor has instructions for it, and
  /// several times slower where it has not.
  package static let fastestHere = fastest(
    with: OPENSSL_info(OPENSSL_INFO_CPU_SETTINGS).map(String.init(cString:)) ?? "")

  /// `settings` is what OpenSSL has found of the processor, as `openssl info -cpusettings` prints it.
  static func fastest(with settings: String) -> Cipher {
    // The bits for AES, and for the multiplication that GCM needs.
    let needs: [Substring: UInt64] = [
      "OPENSSL_ia32cap": 1 << 57 | 1 << 33, "OPENSSL_armcap": 1 << 2 | 1 << 5,
    ]
    let words = settings.split { "=: ".contains($0) }
    guard words.count > 1, let needed = needs[words[0]],
      let found = UInt64(words[1].dropFirst("0x".count), radix: 16)
    else { return .aes }
    return found & needed == needed ? .aes : .chaCha
  }
}
