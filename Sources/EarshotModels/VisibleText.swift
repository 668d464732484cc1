extension String {
  /// The text with control and bidirectional characters written as `\u{…}`, safe for a terminal.
  package var madeVisible: String {
    guard unicodeScalars.contains(where: \.steersDisplay) else { return self }
    return unicodeScalars.reduce(into: "") { visible, scalar in
      if scalar.steersDisplay {
        visible += "\\u{\(String(scalar.value, radix: 16, uppercase: true))}"
      } else {
        visible.unicodeScalars.append(scalar)
      }
    }
  }

  /// The start of what a caller sent, in quotes, for an error message to show.
  package var quoted: String {
    let shown = String(unicodeScalars.prefix(80))
    return "\"\(shown.madeVisible)\(shown.utf8.count < utf8.count ? "…" : "")\""
  }
}

extension Unicode.Scalar {
  fileprivate var steersDisplay: Bool {
    switch properties.generalCategory {
    case .control, .lineSeparator, .paragraphSeparator: true
    default: properties.isBidiControl
    }
  }
}
