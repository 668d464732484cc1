import EarshotModels
import Glibc

/// Follows each instance of a service type to its records, and tells what has changed.
///
/// It also runs for a gateway that only advertises. That is how a clone is heard, and the answers
/// to its own questions bring the gateway back into caches after an outage.
final class Browser {
  private let server: AvahiServer
  private let names: ServiceNames
  private let ownID: PeerID
  private let loopback = if_nametoindex("lo")
  private var question: Question?
  /// The PTR records that name each ID: one for each interface and protocol.
  private var listings: [PeerID: Set<Answer>] = [:]
  private var resolvers: [PeerID: Resolver] = [:]
  private var followsOthers = false
  private var changedIDs: Set<PeerID> = []

  init(server: AvahiServer, names: ServiceNames, ownID: PeerID) throws(AvahiError) {
    self.server = server
    self.names = names
    self.ownID = ownID
    question = Question(.pointer, named: names.type, on: server) { [unowned self] in
      note($0, isPresent: $1)
    }
    guard question != nil else { throw server.lastError }
  }

  /// Follows every ID or only this gateway's own, and counts each as changed.
  func follow(others: Bool) {
    followsOthers = others
    changedIDs.formUnion(listings.keys)
  }

  func takeChanges() -> [Finding] {
    let ids = changedIDs
    changedIDs = []
    return ids.compactMap { id in
      guard listings[id] != nil, followsOthers || id == ownID else {
        return resolvers.removeValue(forKey: id).map { _ in Finding(id: id) }
      }
      let resolver = resolvers[id] ?? makeResolver(for: id)
      resolvers[id] = resolver
      return resolver.resolve(loopback: loopback)
    }
  }

  private func note(_ answer: Answer, isPresent: Bool) {
    guard case .pointer(let instance) = answer.content, let id = names.id(ofInstance: instance),
      listings[id] != nil || listings.count < Finding.peerLimit
    else { return }
    var listing = listings[id] ?? []
    if isPresent { listing.insert(answer) } else { listing.remove(answer) }
    listings[id] = listing.isEmpty ? nil : listing
    changedIDs.insert(id)
  }

  private func makeResolver(for id: PeerID) -> Resolver {
    // A clone's TXT record is heard only under the host name; `Publication` says why.
    let textName = id == ownID ? names.host(id) : names.instance(id)
    return Resolver(id: id, instance: names.instance(id), textName: textName, on: server) {
      [unowned self] in changedIDs.insert(id)
    }
  }
}
