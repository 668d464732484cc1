import FoundationEssentials

extension Data {
  /// Reads base64 as tools write it: in either alphabet, padded or not, on one line or wrapped.
  init?(anyBase64 text: String) {
    var standard: [UInt8] = []
    standard.reserveCapacity(text.utf8.count + 3)
    for byte in text.utf8 {
      switch Unicode.Scalar(byte) {
      case "\n", "\r", " ", "\t": continue
      case "-": standard.append(UInt8(ascii: "+"))
      case "_": standard.append(UInt8(ascii: "/"))
      default: standard.append(byte)
      }
    }
    let padding = UInt8(ascii: "=")
    while standard.last == padding { standard.removeLast() }
    // Foundation lets some misplaced padding pass, and drops what follows it.
    guard standard.count % 4 != 1, !standard.contains(padding) else { return nil }
    while !standard.count.isMultiple(of: 4) { standard.append(padding) }
    self.init(base64Encoded: Data(standard))
  }
}
