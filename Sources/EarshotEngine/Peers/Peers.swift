import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// What callers can do with peers: list, add by address, trust, block and forget.
@Network
package struct Peers {
  let context: EngineContext
  let registry: PeerRegistry
  let sessions: SessionRegistry
  let drivers: Drivers
  let eraser: Eraser
  private var store: PeerStore { registry.store }

  package func list(_ page: PageRequest, for app: AppName? = nil) throws(Failure) -> Page<Peer> {
    let all = known(to: app).sorted { $0.ordinal < $1.ordinal }.compactMap {
      store[$0.record.id, app]
    }
    return try page.page(of: all) { peer in
      store.entries[peer.id].map { app.map($0.isListed) ?? $0.isListed } == true
    }
  }

  /// An app knows only the peers that run it, and those that it has had to do with.
  private func known(to app: AppName?) -> [PeerEntry] {
    guard let app else { return Array(store.entries.values) }
    let own = sessions.store.all.filter { $0.app == app }
    let authors = own.filter { $0.history == .shared }
      .flatMap { drivers.primary.authors(of: $0.id)?.admitted ?? [] }
    let members = Set(own.flatMap(\.members) + authors)
    return store.entries.values.filter {
      $0.apps.contains(app) || $0.appInvitations.contains(app) || members.contains($0.record.id)
    }
  }

  package func get(_ name: String, for app: AppName? = nil) throws(Failure) -> Peer {
    let id = try PeerNaming.peer(named: name, among: known(to: app), for: app)
    guard let id, let peer = store[id, app] else {
      throw .notFound(
        "unknown_peer",
        PeerID(typed: name) == context.me
          ? "That is this gateway's own ID. Name another peer."
          : "No peer here answers to \(name.quoted). Check that it is listed among the peers, "
            + (app == nil ? "or add it by address." : "which it is while it runs this app."))
    }
    return peer
  }

  /// Links with the gateway at `text`, and remembers the address.
  package func meet(address text: String) async throws(Failure) -> Peer {
    guard let address = HostAndPort(typed: text, defaultPort: standardPeerPort), address.port != 0
    else {
      throw .invalid(
        "invalid_address",
        "\(text.quoted) is not an address. Write it as host:port, such as 192.0.2.7:7471 "
          + "or [2001:db8::7]:7471, with the other gateway's peer port.")
    }
    let (id, profile) = try await drivers.primary.connect(to: address)
    store.update(id, orAddAs: profile.name) {
      $0.record.givenAddress = address
      $0.isStored = true
    }
    registry.reportGivenAddresses()
    return try await saved(id)
  }

  package func change(_ name: String, _ change: PeerChange) async throws(Failure) -> Peer {
    let id = try get(name).id
    guard change.trusted != true || change.blocked != true else {
      throw .invalid("invalid_change", "A peer cannot be both trusted and blocked. Choose one.")
    }
    guard change.trusted != true || registry.traits(of: id)?.isAuthenticated != false else {
      throw Failure(
        "not_supported",
        "That peer proves no key, so anyone could pose as it, and it cannot be trusted. "
          + "Accept it each time instead.")
    }
    store.update(id) { entry in
      entry.isStored = true
      entry.record.isTrusted = change.trusted ?? (entry.record.isTrusted && change.blocked != true)
      entry.record.isBlocked = change.blocked ?? (entry.record.isBlocked && change.trusted != true)
      if let blocked = change.blocked { entry.record.wasUnblocked = !blocked }
      if change.blocked != nil || change.trusted == true { entry.record.blockedThrough = nil }
    }
    if !registry.isBlocked(id) { registry.liftBlocks(through: id) }
    if change.blocked == true { context.report(.peerBlocked(id)) }
    return try await saved(id)
  }

  /// Drops trust, a block and a given address. Sessions go on, and history keeps the name.
  package func forget(_ name: String) async throws(Failure) {
    let id = try get(name).id
    store.update(id) { entry in
      entry.record = PeerRecord(
        id: id, name: entry.record.name, info: entry.record.info, device: entry.record.device)
      entry.record.isForgotten = entry.link == nil
    }
    registry.liftBlocks(through: id)
    registry.reportGivenAddresses()
    try await eraser.erase { () async throws(Failure) in _ = try await saved(id) }
  }

  var checks: [Diagnostics.Check] { linkChecks + namesakeChecks + inheritedBlocks }

  /// The owner did not set these blocks, and so may not know of them.
  private var inheritedBlocks: [Diagnostics.Check] {
    store.all.filter(\.isInAnySession).compactMap { entry in
      entry.record.blockedThrough.map { sponsor in
        Diagnostics.Check(
          topic: .peers, status: .warning, code: "blocked_through",
          summary:
            "\(entry.record.name) (\(entry.record.id.short)) is blocked, because the blocked "
            + "\(registry.name(of: sponsor)) (\(sponsor.short)) brought it into a group.",
          advice: "Unblock it to exchange messages and files with it, or block it to confirm this.")
      }
    }.suffix(10)
  }

  private var namesakeChecks: [Diagnostics.Check] {
    let listed = store.all.filter { $0.isListed && !$0.record.isForgotten }.compactMap(\.shown)
    return Namesake.all(among: listed).suffix(10).map {
      Diagnostics.Check(
        topic: .peers, status: .warning, code: "peer_namesake", summary: $0.summary,
        advice: $0.advice)
    }
  }

  /// Peers whose links fail, with the cause.
  private var linkChecks: [Diagnostics.Check] {
    store.all.compactMap { entry in
      entry.error.map { error in
        Diagnostics.Check(
          topic: .peers, status: .warning, code: error.code,
          summary: "There is no link with \(entry.record.name) (\(entry.record.id.short)).",
          advice: error.detail)
      }
    }.suffix(10)
  }

  /// The peer, once its record is on disk.
  private func saved(_ id: PeerID) async throws(Failure) -> Peer {
    if let entry = store.entries[id], entry.isStored {
      try await context.database.write(entry.record.save)
    }
    return try get(id.rawValue)
  }
}
