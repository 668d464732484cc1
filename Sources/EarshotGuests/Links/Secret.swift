import EarshotCrypto
import EarshotModels
import EarshotRuntime

/// 128 random bits as text. Only its digest is looked up, so the time that takes gives nothing away.
struct Secret {
  typealias Digest = [UInt8]

  let text: String

  init(_ text: String) { self.text = text }
  init(from runtime: Runtime) { text = Base32.encode(runtime.randomBytes(16)) }

  var digest: Digest { SHA256.digest(Array(text.utf8)) }
}
