import EarshotIO
import EarshotModels

/// Turns the child's findings into events. It outlives each child, and has no clock of its own.
struct SightingTable {
  typealias Instant = ContinuousClock.Instant

  /// A new child asks at once, after 1 s and after 3 s. Whoever answers none of these is gone.
  static let timeToAnswer = Duration.seconds(4)
  /// An earlier run of this gateway may still be heard for a moment, until its goodbye counts.
  static let cloneConfirmation = Duration.seconds(3)

  private struct Entry {
    var sighting: Sighting
    var run: String
    /// When the entry goes, unless the present child finds it too.
    var expiry: Instant?
  }

  private let ownID: PeerID
  private let ownRun: String
  /// The entry under `ownID` is another process that advertises it.
  private var entries: [PeerID: Entry] = [:]
  /// When that process counts as a clone. Nil once it does.
  private var cloneDeadline: Instant?

  init(ownID: PeerID, ownRun: String) {
    self.ownID = ownID
    self.ownRun = ownRun
  }

  /// Another process that keeps advertising this gateway's ID.
  var clone: Sighting? { cloneDeadline == nil ? entries[ownID]?.sighting : nil }

  /// When `advance` next has something to do.
  var nextDeadline: Instant? {
    (entries.values.map(\.expiry) + [cloneDeadline]).compactMap(\.self).min()
  }

  mutating func apply(_ finding: Finding, at now: Instant) -> [DiscoveryEvent] {
    let id = finding.id
    guard finding.isComplete,
      let claim = finding.claims.first(where: { id != ownID || $0.run != ownRun })
    else {
      // A new child learns a peer piece by piece, so an incomplete finding settles no doubt.
      return entries[id]?.expiry == nil ? remove([id]) : []
    }
    let old = entries[id]
    guard old != nil || entries.count < Finding.peerLimit else { return [] }
    let sighting = Sighting(
      id: id, name: claim.name, info: claim.info, addresses: finding.addresses)
    entries[id] = Entry(sighting: sighting, run: claim.run)
    guard id != ownID else {
      if old == nil { cloneDeadline = now + Self.cloneConfirmation }
      return []
    }
    return old?.sighting == sighting && old?.run == claim.run ? [] : [.seen(sighting)]
  }

  /// Gives each peer a last chance to be found by the child that starts at `restart`.
  mutating func doubtEverything(from restart: Instant) {
    entries = entries.mapValues {
      Entry(sighting: $0.sighting, run: $0.run, expiry: $0.expiry ?? restart + Self.timeToAnswer)
    }
  }

  mutating func advance(to now: Instant) -> [DiscoveryEvent] {
    if let cloneDeadline, cloneDeadline <= now { self.cloneDeadline = nil }
    return remove(entries.filter { $0.value.expiry.map { $0 <= now } ?? false }.map(\.key))
  }

  mutating func forgetPeers() -> [DiscoveryEvent] { remove(entries.keys.filter { $0 != ownID }) }

  private mutating func remove(_ ids: [PeerID]) -> [DiscoveryEvent] {
    if ids.contains(ownID) { cloneDeadline = nil }
    return ids.sorted().filter { entries.removeValue(forKey: $0) != nil && $0 != ownID }
      .map(DiscoveryEvent.lost)
  }
}
