internal import COpenSSL
import FoundationEssentials

/// The random key of an opening handshake, and the answer that shows a server understood it.
package struct WebSocketKey: Sendable {
  /// The value of `Sec-WebSocket-Key`.
  package let text: String

  package init() { text = Data(randomBytes(16)).base64EncodedString() }

  package init?(_ text: String) {
    guard Data(base64Encoded: text)?.count == 16 else { return nil }
    self.text = text
  }

  /// The value of `Sec-WebSocket-Accept` (RFC 6455, section 4.2.2).
  package var answer: String {
    let input = text + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    var digest = [UInt8](repeating: 0, count: 20)
    require(EVP_Digest(input, input.utf8.count, &digest, nil, EVP_sha1(), nil))
    return Data(digest).base64EncodedString()
  }
}
