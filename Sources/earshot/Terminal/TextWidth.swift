extension StringProtocol {
  var displayWidth: Int { reduce(0) { $0 + $1.displayWidth } }
}

extension Character {
  private static let wideRanges: [ClosedRange<UInt32>] = [
    0x1100...0x115F, 0x2E80...0xA4CF, 0xAC00...0xD7A3, 0xF900...0xFAFF, 0xFE30...0xFE6F,
    0xFF00...0xFF60, 0xFFE0...0xFFE6, 0x20000...0x3FFFD,
  ]

  /// How many columns a terminal gives it. `wcwidth` would need a locale, which a server may lack.
  var displayWidth: Int {
    guard !isASCII else { return 1 }
    if unicodeScalars.contains(where: \.properties.isEmojiPresentation) { return 2 }
    return unicodeScalars.reduce(0) { width, scalar in
      switch scalar.properties.generalCategory {
      case .nonspacingMark, .enclosingMark, .format: width
      default: width + (Self.wideRanges.contains { $0.contains(scalar.value) } ? 2 : 1)
      }
    }
  }
}

extension String {
  func wrapped(to width: Int) -> [String] {
    split(separator: " ").reduce(into: []) { lines, word in
      if let last = lines.last, last.count + 1 + word.count <= width {
        lines[lines.count - 1] += " \(word)"
      } else {
        lines.append(String(word))
      }
    }
  }
}
