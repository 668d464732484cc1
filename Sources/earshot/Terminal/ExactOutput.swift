import EarshotClient
import EarshotJSON

/// Output that programs read, and that a peer still cannot use to steer a terminal.
extension Console {
  /// On one line. JSON lets some characters that steer a terminal pass, so those are escaped too.
  func write(json value: some Encodable) throws {
    var text = ""
    for scalar in String(decoding: try JSON.encode(value), as: UTF8.self).unicodeScalars {
      if scalar.value < 0x7F || String(scalar).madeVisible.utf8.count == scalar.utf8.count {
        text.unicodeScalars.append(scalar)
      } else {
        text += scalar.utf16.map { "\\u" + [UInt8($0 >> 8), UInt8($0 & 0xFF)].hex }.joined()
      }
    }
    try write(text + "\n")
  }

  /// Writes a peer's bytes exactly, except on a terminal, which they must not steer.
  func write(all bytes: GatewayClient.Bytes) async throws {
    var decoder = isTerminal ? TextDecoder() : nil
    for try await piece in bytes {
      if let text = decoder?.text(of: piece) {
        try write(text.displayLines.map(\.madeVisible).joined(separator: "\n"))
      } else {
        try write(Array(piece))
      }
    }
  }
}
