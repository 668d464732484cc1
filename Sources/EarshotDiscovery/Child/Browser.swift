import EarshotIO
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
  private var pointers: RecordWatch?
  private var resolvers: [PeerID: Resolver] = [:]
  private var followsOthers = false
  private var hasListChanged = false
  private var changedIDs: Set<PeerID> = []

  init(server: AvahiServer, names: ServiceNames, ownID: PeerID) throws(AvahiError) {
    self.server = server
    self.names = names
    self.ownID = ownID
    pointers = RecordWatch(.pointer, named: names.type, on: server, limit: Finding.peerLimit * 16) {
      [unowned self] in hasListChanged = true
    }
    guard pointers != nil else { throw server.lastError }
  }

  /// Follows every ID or only this gateway's own, and counts each as changed.
  func follow(others: Bool) {
    followsOthers = others
    hasListChanged = true
    changedIDs.formUnion(resolvers.keys)
  }

  func takeChanges() -> [Finding] {
    if hasListChanged { updateResolvers() }
    defer { changedIDs = [] }
    return changedIDs.map { resolvers[$0]?.resolve(loopback: loopback) ?? Finding(id: $0) }
  }

  private func updateResolvers() {
    hasListChanged = false
    let targets = (pointers?.answers ?? []).map(\.content).distinct()
    let listed = Set(
      targets.compactMap { content -> PeerID? in
        guard case .pointer(let instance) = content else { return nil }
        return names.id(ofInstance: instance).flatMap { followsOthers || $0 == ownID ? $0 : nil }
      })
    for id in resolvers.keys where !listed.contains(id) {
      resolvers[id] = nil
      changedIDs.insert(id)
    }
    for id in listed where resolvers[id] == nil && resolvers.count < Finding.peerLimit {
      let textName = id == ownID ? names.host(id) : names.instance(id)
      resolvers[id] = Resolver(id: id, instance: names.instance(id), textName: textName, on: server)
      {
        [unowned self] in changedIDs.insert(id)
      }
    }
  }
}

/// Watches one instance's SRV and TXT records, and the addresses of the hosts that they name.
private final class Resolver {
  private static let hostLimit = 4

  private let id: PeerID
  private let server: AvahiServer
  private let changed: () -> Void
  private let services: RecordWatch?
  private let texts: RecordWatch?
  private var hosts: [String: [RecordWatch]] = [:]

  init(
    id: PeerID, instance: String, textName: String, on server: AvahiServer,
    changed: @escaping () -> Void
  ) {
    self.id = id
    self.server = server
    self.changed = changed
    services = RecordWatch(.service, named: instance, on: server, changed: changed)
    texts = RecordWatch(.text, named: textName, on: server, changed: changed)
  }

  func resolve(loopback: UInt32) -> Finding {
    let services = services?.answers ?? []
    let wanted = services.compactMap { answer -> String? in
      if case .service(let host, _) = answer.content { host } else { nil }
    }
    hosts = Dictionary(
      uniqueKeysWithValues: wanted.distinct().prefix(Self.hostLimit).map {
        ($0, hosts[$0] ?? watchAddresses(of: $0))
      })
    return Finding(
      id: id, texts: texts?.answers ?? [], services: services,
      hosts: hosts.mapValues { $0.flatMap(\.answers) }, loopback: loopback)
  }

  private func watchAddresses(of host: String) -> [RecordWatch] {
    [.ipv4, .ipv6].compactMap { RecordWatch($0, named: host, on: server, changed: changed) }
  }
}
