import EarshotModels
import EarshotRuntime
import FoundationEssentials

/// The peers in memory. Every change goes through it, so that each is saved and announced.
@Network
final class PeerStore {
  /// Anyone can make up peers, so the number of those that are not stored is limited.
  private static let strangerLimit = 4000
  private static let browsingLinkLimit = 128

  private(set) var entries: [PeerID: PeerEntry] = [:]
  var isBrowsing: Bool {
    didSet { if isBrowsing != oldValue { updateAll() } }
  }
  var browsingApps: Set<AppName> = [] {
    didSet { if browsingApps != oldValue { updateAll() } }
  }

  private let context: EngineContext
  private var lastOrdinal = 0
  private var storedCount = 0
  /// The peers that `updateBrowsingLinks` wants a link to.
  private var worthBrowsing: Set<PeerID> = []

  init(_ context: EngineContext, isBrowsing: Bool) async throws(Failure) {
    self.context = context
    self.isBrowsing = isBrowsing
    let stored = try await context.database.read(PeerRecord.all)
    for record in stored {
      lastOrdinal += 1
      entries[record.id] = PeerEntry(
        record: record, ordinal: lastOrdinal, isStored: true, isVerified: true)
    }
    storedCount = stored.count
  }

  /// In the order in which they were first met.
  var all: [PeerEntry] { entries.values.sorted { $0.ordinal < $1.ordinal } }

  /// As the app sees it, or for nil the owner.
  subscript(id: PeerID, app: AppName?) -> Peer? {
    guard let app else {
      return entries[id]?.peer(isBrowsing: isBrowsing, at: context.runtime.date)
    }
    return entries[id].map { view(of: $0, for: app) }
  }

  /// An app is not told of forwarders that it shares no session with.
  private func view(of entry: PeerEntry, for app: AppName) -> Peer {
    var peer = entry.peer(
      for: app, isBrowsing: browsingApps.contains(app), at: context.runtime.date)
    if peer.route != nil, let via = entry.link?.via,
      via.allSatisfy({ entries[$0]?.appSessions.contains(app) == true })
    {
      peer.via = via
    }
    return peer
  }

  private func updateAll() { for id in entries.keys.sorted() { update(id) { _ in } } }

  /// Changes an entry. One that is missing is made if there is a `name` for it.
  func update(_ id: PeerID, orAddAs name: DisplayName? = nil, _ change: (inout PeerEntry) -> Void) {
    guard let before = entries[id] ?? name.map({ newEntry(id, named: $0) }) else { return }
    var entry = before
    change(&entry)
    var peer = entry.peer(isBrowsing: isBrowsing, at: context.runtime.date)
    if before.shown?.found == true && !peer.found || before.link != nil && entry.link == nil {
      entry.record.lastSeen = context.runtime.date
      peer.lastSeen = entry.record.lastSeen
    }
    if entry.isStored, !before.isStored { storedCount += 1 }
    if entry.isStored, !before.isStored || entry.record != before.record { save(entry.record) }
    let isNews = before.shown.map(peer.differsNotably) ?? true
    if isNews { entry.shown = peer }
    let appsWithNews = updateAppViews(of: &entry)
    entries[id] = entry
    if isNews {
      announce(peer, was: before.shown, isListed: entry.isListed || before.isListed, to: nil)
    }
    for (app, view) in appsWithNews {
      announce(
        view, was: before.shownToApps[app],
        isListed: entry.isListed(for: app) || before.isListed(for: app), to: app)
    }
    updateBrowsingLinks(for: id)
  }

  private func announce(_ peer: Peer, was before: Peer?, isListed: Bool, to app: AppName?) {
    if peer.found != (before?.found ?? false) {
      context.journal.announce(peer.found ? .peerFound(peer) : .peerLost(peer), to: app)
    } else if isListed {
      context.journal.announce(.peerUpdated(peer), to: app)
    }
    context.report(.peerChanged(from: before, to: peer, app))
  }

  /// Returns the views that have changed notably.
  private func updateAppViews(of entry: inout PeerEntry) -> [(AppName, Peer)] {
    let concerned = browsingApps.filter { entry.linkedApps?[$0] != nil }
      .union(entry.appSessions).union(entry.appInvitations)
    return concerned.union(entry.shownToApps.keys).sorted().compactMap { app in
      let view = view(of: entry, for: app)
      let isNews = entry.shownToApps[app].map(view.differsNotably) ?? true
      if !concerned.contains(app) {
        entry.shownToApps[app] = nil
      } else if isNews {
        entry.shownToApps[app] = view
      }
      return isNews ? (app, view) : nil
    }
  }

  /// An app's info and a host's groups come only over a link, so a peer that is said to run one of
  /// our apps, or to list groups, is dialled.
  private func updateBrowsingLinks(for id: PeerID) {
    guard let entry = entries[id] else { return }
    let claimed = entry.apps + (entry.sighting?.apps ?? [])
    let listsGroups = isBrowsing && entry.sighting?.listsGroups == true
    let isWanted =
      !entry.record.isBlocked && (listsGroups || claimed.contains(where: browsingApps.contains))
    guard isWanted != worthBrowsing.contains(id) else { return }
    worthBrowsing.formSymmetricDifference([id])
    let ranked = worthBrowsing.compactMap { entries[$0] }.sorted {
      ($0.link == nil ? 1 : 0, $0.ordinal) < ($1.link == nil ? 1 : 0, $1.ordinal)
    }
    context.report(
      .linksNeeded(Set(ranked.prefix(Self.browsingLinkLimit).map(\.record.id)), .browsing))
  }

  private func save(_ record: PeerRecord) {
    context.database.write(record.save) { [self] result in
      context.retries.retryIfRefused(result, saving: "the peer \(record.id)") { [self] in
        entries[record.id].map { save($0.record) }
      }
    }
  }

  private func newEntry(_ id: PeerID, named name: DisplayName) -> PeerEntry {
    if entries.count - storedCount >= Self.strangerLimit {
      let oldest = entries.values.filter(\.isDisposable).sorted { $0.ordinal < $1.ordinal }
      for entry in oldest.prefix(Self.strangerLimit / 4) { entries[entry.record.id] = nil }
    }
    lastOrdinal += 1
    return PeerEntry(record: PeerRecord(id: id, name: name), ordinal: lastOrdinal)
  }
}
