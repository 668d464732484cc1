import EarshotClient

extension Transfer {
  /// Whether it has failed or was cancelled.
  var isUndelivered: Bool { state.isSettled && state != .completed }

  var failureCause: String { error?.detail ?? "It was cancelled." }

  /// Such as `3 files, 1.2 MB`.
  var amount: String { (kind == .folder ? "\(files.counting("file")), " : "") + transferred.asSize }

  /// Whether nothing has gone wrong with it so far.
  var isWithoutLoss: Bool {
    (state == .completed || !state.isSettled) && !skipped.contains(where: \.isLoss)
  }

  /// `skipped`, with paths that begin with the transfer's name.
  var skippedPaths: [Skipped] {
    skipped.map { Skipped(path: kind == .folder ? "\(name)/\($0.path)" : name, reason: $0.reason) }
  }
}

extension Transfer.Skipped {
  /// Symlinks and special files have no content, and `more` only marks that the list is truncated.
  var isLoss: Bool { !["symlink", "special", "more"].contains(reason) }

  var remark: Line { "\("Left out", .yellow): \(path) (\(reason))" }
}

extension Array where Element == Transfer {
  /// Those that did not arrive, and that no later transfer of their batch has taken the place of.
  /// The array must be in order of age.
  var awaitingRetry: [Transfer] {
    filter { $0.direction == .outgoing }
      .grouped { [$0.batch?.rawValue ?? $0.id.rawValue, $0.peer.rawValue, $0.name] }
      .filter { $0.allSatisfy(\.isUndelivered) }.compactMap(\.last)
  }

  /// The command that sends those again that can be; nil if there are none.
  var retryCommand: String? {
    let ids = awaitingRetry.filter { $0.retryable == true }
      .map { $0.batch?.abbreviated ?? $0.id.abbreviated }.grouped(by: \.self).map { $0[0] }
    return ids.isEmpty ? nil : "earshot retry \(ids.joined(separator: " "))"
  }
}
