import EarshotModels

/// Finds the peer that a caller means by an ID, the start of one, or a display name.
enum PeerNaming {
  /// Nil if none of `entries` answers to `text`.
  static func peer(named text: String, among entries: [PeerEntry], for app: AppName? = nil)
    throws(Failure) -> PeerID?
  {
    func trustRank(of entry: PeerEntry) -> Int { Self.trustRank(of: entry, for: app) }
    // Anyone can take a name that looks like an ID, so a whole ID is never read as a name.
    if let id = PeerID(typed: text) { return entries.first { $0.record.id == id }?.record.id }

    let (start, name) = (text.normalizedID, text.normalizedName)
    func hasName(_ entry: PeerEntry) -> Bool {
      guard app != nil || entry.isListed || entry.isInvited else { return false }
      let own = entry.record.name.text.normalizedName
      // The second is how a peer is shown where its name is not enough.
      return own == name || "\(own) (\(entry.record.id.short))" == name
    }
    let matches = entries.filter { $0.record.id.hasPrefix(normalized: start) || hasName($0) }
    guard let highest = matches.map(trustRank).max() else { return nil }
    var best = matches.filter { trustRank(of: $0) == highest }
    if let exact = [text, text.trimmed].first(where: best.map(\.record.name.text).contains) {
      best.removeAll { $0.record.name.text != exact && hasName($0) }
    }
    guard best.count == 1 else { throw ambiguity(of: text, among: best) }
    return best[0].record.id
  }

  /// Ranks peers that share a name, so that a stranger who copies one gets nothing meant for another.
  private static func trustRank(of entry: PeerEntry, for app: AppName?) -> Int {
    let record = entry.record
    if let app { return entry.appSessions.contains(app) ? 2 : entry.isListed(for: app) ? 1 : 0 }
    if record.isTrusted { return 4 }
    if entry.isInSession, !record.isForgotten { return 3 }
    return record.isBlocked ? 0 : record.isForgotten ? 1 : 2
  }

  private static func ambiguity(of text: String, among entries: [PeerEntry]) -> Failure {
    let candidates = entries.sorted { $0.ordinal < $1.ordinal }.prefix(20).map { entry in
      let absence = entry.shown?.isPresent == true ? "" : ", away"
      return "\(entry.record.id) (\(entry.record.name.text.madeVisible)\(absence))"
    }
    return Failure(
      "ambiguous_peer",
      "\(text.quoted) could mean \(candidates.joined(separator: " or ")). Name the peer by its ID. "
        + "If one is the old key of a reinstalled peer, forget that one.")
  }
}
