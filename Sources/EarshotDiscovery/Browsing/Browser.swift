import EarshotModels
import Glibc

/// Follows each instance of a service type to its records, and tells what has changed.
///
/// It only listens: `Agenda` decides what is asked. It also runs for a gateway that only
/// advertises, which has to hear its own records lapse, and a clone.
final class Browser {
  private struct Entry {
    /// The PTR records that name the ID: one for each interface and protocol.
    var listings: Set<Answer> = []
    var renewsItself = false
    var resolver: Resolver?
    /// Nil until the resolver's present answers have been reported.
    var finding: Finding?

    /// Some responders say goodbye to the PTR record alone, so only one that is meant to lapse may.
    var isPresent: Bool { !listings.isEmpty || renewsItself && resolver?.servedOn.isEmpty == false }
  }

  private let asker: Asker
  private let names: ServiceNames
  private let ownID: PeerID
  private let loopback = if_nametoindex("lo")
  private var watch: Watch?
  private var entries: [PeerID: Entry] = [:]
  private var followsOthers = false
  private var changedIDs: Set<PeerID> = []

  init(asker: Asker, names: ServiceNames, ownID: PeerID) throws(AvahiError) {
    self.asker = asker
    self.names = names
    self.ownID = ownID
    watch = Watch(Topic(.pointer, named: names.type), beside: asker) { [unowned self] in
      note($0, $1)
    }
    guard watch != nil else { throw asker.server.lastError }
  }

  var hasChanges: Bool { !changedIDs.isEmpty }

  var acquaintances: [PeerID: Acquaintance] {
    entries.mapValues {
      Acquaintance(
        listedOn: Set($0.listings.map(\.interface)), servedOn: $0.resolver?.servedOn ?? [],
        renewsItself: $0.renewsItself, isResolved: $0.finding?.isComplete == true,
        topics: $0.resolver?.topics ?? [])
    }
  }

  /// Follows every ID or only this gateway's own, and counts each as changed.
  func follow(others: Bool) {
    followsOthers = others
    for id in entries.keys { entries[id]?.finding = nil }
    changedIDs.formUnion(entries.keys)
  }

  func takeChanges() -> [Finding] {
    let ids = changedIDs
    changedIDs = []
    return ids.compactMap(update)
  }

  /// Returns the finding if it is news.
  private func update(_ id: PeerID) -> Finding? {
    guard var entry = entries[id] else { return nil }
    defer { entries[id] = entry.isPresent ? entry : nil }
    guard entry.isPresent, followsOthers || id == ownID else {
      entry.finding = nil
      return entry.resolver.take().map { _ in Finding(id: id) }
    }
    guard entry.finding == nil else { return nil }
    entry.resolver = entry.resolver ?? makeResolver(for: id)
    entry.finding = entry.resolver?.resolve(loopback: loopback)
    return entry.finding
  }

  private func note(_ answer: Answer, _ change: Watch.Change) {
    guard case .pointer(let instance) = answer.content, let id = names.id(ofInstance: instance),
      entries[id] != nil || entries.count < Finding.peerLimit
    else { return }
    switch change {
    case .came(let lifetime):
      entries[id, default: Entry()].listings.insert(answer)
      entries[id]?.renewsItself = lifetime == Record.listingLifetime
    case .went:
      entries[id]?.listings.remove(answer)
    }
    changedIDs.insert(id)
  }

  private func makeResolver(for id: PeerID) -> Resolver {
    // A clone's TXT record is heard only under the host name; `Publication` says why.
    let textName = id == ownID ? names.host(id) : names.instance(id)
    return Resolver(id: id, instance: names.instance(id), textName: textName, beside: asker) {
      [unowned self] in
      entries[id]?.finding = nil
      changedIDs.insert(id)
    }
  }
}
