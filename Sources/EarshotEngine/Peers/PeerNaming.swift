import EarshotModels

/// Finds the peer that a caller means by an ID, the start of one, or a display name.
enum PeerNaming {
  private static let shortestPrefix = 6

  /// Nil if none of `entries` answers to `text`.
  static func peer(named text: String, among entries: [PeerEntry]) throws(Problem) -> PeerID? {
    let lowered = text.lowercased()
    // Anyone can take a name that looks like an ID, so a whole ID is never read as a name.
    if let id = PeerID(rawValue: lowered) { return entries.first { $0.record.id == id }?.record.id }

    let isPrefix = lowered.utf8.count >= shortestPrefix
    let matches = entries.filter { entry in
      isPrefix && entry.record.id.rawValue.hasPrefix(lowered)
        || (entry.isListed || entry.isInvited) && entry.record.name.text.lowercased() == lowered
    }
    guard let closest = matches.map(closeness).max() else { return nil }
    var best = matches.filter { closeness(of: $0) == closest }
    if best.count > 1, best.contains(where: { $0.record.name.text == text }) {
      best.removeAll { $0.record.name.text != text && $0.record.name.text.lowercased() == lowered }
    }
    guard best.count == 1 else { throw ambiguity(of: text, among: best) }
    return best[0].record.id
  }

  /// A stranger who copies a name must not get what is meant for a friend.
  private static func closeness(of entry: PeerEntry) -> Int {
    entry.record.isTrusted ? 3 : entry.isInSession ? 2 : entry.record.isBlocked ? 0 : 1
  }

  private static func ambiguity(of text: String, among entries: [PeerEntry]) -> Problem {
    let candidates = entries.sorted { $0.rank < $1.rank }.prefix(20)
      .map { "\($0.record.id) (\($0.record.name.text.madeVisible))" }
    return .conflict(
      "ambiguous_peer",
      "\(text.quoted) could mean \(candidates.joined(separator: " or ")). Name the peer by its ID.")
  }
}
