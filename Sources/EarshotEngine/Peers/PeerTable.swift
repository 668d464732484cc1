import EarshotIO
import EarshotModels
import EarshotStore
import FoundationEssentials

/// The peers in memory. Every change goes through it, so that each is saved and announced.
@Network
final class PeerTable {
  /// Anyone can make up peers, so those that the owner has never dealt with are counted.
  private static let strangerLimit = 4000

  private(set) var entries: [PeerID: PeerEntry] = [:]
  var isBrowsing = true {
    didSet { if isBrowsing != oldValue { for id in entries.keys { update(id) { _ in } } } }
  }
  var observers: [(_ before: Peer?, _ after: Peer) -> Void] = []

  private let database: Database
  private let emit: (Event) -> Void
  private let arrears = Arrears<PeerID>(of: "peer")
  private var lastRank = 0
  private var storedCount = 0

  init(stored: [PeerRecord], database: Database, emit: @escaping (Event) -> Void) {
    self.database = database
    self.emit = emit
    for record in stored {
      lastRank += 1
      entries[record.id] = PeerEntry(
        record: record, rank: lastRank, isStored: true, isVerified: true)
    }
    storedCount = stored.count
    arrears.saveAgain = { [unowned self] in $0.compactMap { entries[$0]?.record }.forEach(save) }
  }

  subscript(id: PeerID) -> Peer? { entries[id]?.peer(isBrowsing: isBrowsing) }

  /// Changes an entry. One that is missing is made if there is a `name` for it.
  func update(_ id: PeerID, orAddAs name: DisplayName? = nil, _ change: (inout PeerEntry) -> Void) {
    guard let before = entries[id] ?? name.map({ newEntry(id, named: $0) }) else { return }
    var entry = before
    change(&entry)
    var peer = entry.peer(isBrowsing: isBrowsing)
    if before.shown?.found == true && !peer.found || before.link != nil && entry.link == nil {
      entry.record.lastSeen = .now
      peer.lastSeen = entry.record.lastSeen
    }
    if entry.isStored, !before.isStored { storedCount += 1 }
    if entry.isStored, !before.isStored || entry.record != before.record { save(entry.record) }
    let isNews = before.shown.map(peer.differsNotably) ?? true
    if isNews { entry.shown = peer }
    entries[id] = entry
    guard isNews else { return }

    if peer.found != (before.shown?.found ?? false) {
      emit(peer.found ? .peerFound(peer) : .peerLost(peer))
    } else if entry.isListed || before.isListed {
      emit(.peerUpdated(peer))
    }
    for observer in observers { observer(before.shown, peer) }
  }

  private func save(_ record: PeerRecord) {
    database.write(record.save) { [arrears] in arrears.note($0, for: record.id) }
  }

  private func newEntry(_ id: PeerID, named name: DisplayName) -> PeerEntry {
    if entries.count - storedCount >= Self.strangerLimit {
      let oldest = entries.values.filter(\.isDisposable).sorted { $0.rank < $1.rank }
      for entry in oldest.prefix(Self.strangerLimit / 4) { entries[entry.record.id] = nil }
    }
    lastRank += 1
    return PeerEntry(record: PeerRecord(id: id, name: name), rank: lastRank)
  }
}
