import EarshotClient

/// What `earshot send --update` says of a completed transfer.
extension Transfer {
  /// Nil unless it is an update.
  func updateResult(at peer: String) -> Line? {
    guard let unchanged, let unchangedBytes, let replaced else { return nil }
    let sent = files - unchanged
    guard sent > 0 || replaced > 0 || !isWithoutLoss else {
      return "\(displayName, .bold) is \("up to date", .green) at \(peer) (\(amount))."
    }
    let parts = [
      sent > 0 ? "\(sent.counting("file")) sent (\((transferred - unchangedBytes).asSize))" : nil,
      unchanged > 0 ? "\(unchanged) unchanged" : nil,
      isWithoutLoss ? nil : "some left out",
      replaced > 0 ? "\(replaced.counting("earlier version")) kept" : nil,
    ]
    return
      "\("Updated", .green) \(displayName, .bold) at \(peer): \(parts.compactMap(\.self).joined(separator: ", "))."
  }

  func conflictRemark(at peer: String) -> Line? {
    guard let conflicts, conflicts > 0 else { return nil }
    return """
      \("Kept both", .yellow): \(peer) has its own version of \(conflicts.counting("item")) of \
      \(displayName, .bold). Yours landed beside that, with a number in its name.
      """
  }
}
