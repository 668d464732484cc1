import EarshotModels

/// The cryptography that the state machines need, with one peer's private key behind it.
package protocol Cryptography: Sendable {
  /// This peer's key, as a DER SubjectPublicKeyInfo.
  var publicKey: [UInt8] { get }

  func sha256(_ bytes: [UInt8]) -> [UInt8]
  func sign(_ message: [UInt8]) -> [UInt8]
  func isValid(signature: [UInt8], of message: [UInt8], by publicKey: [UInt8]) -> Bool
}

extension Cryptography {
  package func peerID(of publicKey: [UInt8]) -> PeerID { PeerID(keyDigest: sha256(publicKey)) }
}
