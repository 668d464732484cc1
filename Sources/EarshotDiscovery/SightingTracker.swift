import EarshotModels
import EarshotSystem

/// Turns each `ResolvedInstance` into events. It outlives the child's restarts, and reads no clock.
struct SightingTracker {
  /// A new child queries at once, after 1 s and after 3 s. A peer that answers none is gone.
  static let staleTimeout = Duration.seconds(4)
  /// How long a clone must be seen. An earlier run stays cached for a moment after its goodbye.
  static let cloneConfirmation = Duration.seconds(3)

  private struct Entry {
    var sighting: Sighting
    var runID: String
    /// Set while the entry is stale. It is removed then, unless the current child finds it too.
    var expiry: Instant?
  }

  private let ownID: PeerID
  private let ownRunID: String
  /// An entry under `ownID` stands for another process that advertises this gateway's ID.
  private var entries: [PeerID: Entry] = [:]
  /// When that process counts as a clone. Nil once it does.
  private var cloneDeadline: Instant?

  init(ownID: PeerID, ownRunID: String) {
    self.ownID = ownID
    self.ownRunID = ownRunID
  }

  /// Another process that keeps advertising this gateway's ID.
  var clone: Sighting? { cloneDeadline == nil ? entries[ownID]?.sighting : nil }

  /// When `advance` next has something to do.
  var nextDeadline: Instant? {
    (entries.values.map(\.expiry) + [cloneDeadline]).compactMap(\.self).min()
  }

  mutating func apply(_ resolved: ResolvedInstance, at now: Instant) -> [DiscoveryEvent] {
    let id = resolved.id
    guard resolved.isComplete,
      let txtRecord = resolved.txtRecords.first(where: { id != ownID || $0.runID != ownRunID })
    else {
      // A new child learns records one by one, so an incomplete report leaves a stale entry alone.
      return entries[id]?.expiry == nil ? remove([id]) : []
    }
    let old = entries[id]
    guard old != nil || entries.count < ResolvedInstance.peerLimit else { return [] }
    let sighting = Sighting(
      id: id, name: txtRecord.name, info: txtRecord.info, addresses: resolved.addresses,
      apps: txtRecord.apps, listsGroups: txtRecord.listsGroups)
    entries[id] = Entry(sighting: sighting, runID: txtRecord.runID)
    guard id != ownID else {
      if old == nil { cloneDeadline = now + Self.cloneConfirmation }
      return []
    }
    return old?.sighting == sighting && old?.runID == txtRecord.runID ? [] : [.seen(sighting)]
  }

  /// Makes every entry expire unless the child that starts at `restart` finds it again.
  mutating func markAllStale(from restart: Instant) {
    entries = entries.mapValues {
      Entry(
        sighting: $0.sighting, runID: $0.runID, expiry: $0.expiry ?? restart + Self.staleTimeout)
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
