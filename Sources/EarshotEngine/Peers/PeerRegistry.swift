import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// What drivers and the rest of the engine know of peers: hints, links, trust and membership.
@Network
package final class PeerRegistry {
  let store: PeerStore

  private let context: EngineContext
  private var beingLookedUp: Set<PeerID> = []
  private var unverified: Set<PeerID> = []

  init(_ context: EngineContext, isBrowsing: Bool) async throws(Failure) {
    self.context = context
    store = try await PeerStore(context, isBrowsing: isBrowsing)
    reportGivenAddresses()
  }

  func setBrowsing(_ isBrowsing: Bool, apps: Set<AppName>) {
    (store.isBrowsing, store.browsingApps) = (isBrowsing, apps)
  }

  /// Whether its latest link leads to another process than the one before did.
  func hasRestarted(_ id: PeerID) -> Bool {
    guard let (latest, earlier) = store.entries[id]?.instances else { return false }
    return earlier != nil && earlier != latest
  }

  func isLinked(_ id: PeerID) -> Bool { store.entries[id]?.link != nil }
  func record(of id: PeerID) -> PeerRecord? { store.entries[id]?.record }
  package func name(of id: PeerID) -> DisplayName {
    record(of: id)?.name ?? DisplayName(fitting: id.short)
  }
  package func isTrusted(_ id: PeerID) -> Bool { record(of: id)?.isTrusted == true }
  package func isBlocked(_ id: PeerID) -> Bool { record(of: id)?.isBlocked == true }

  /// Nil for a gateway.
  package func traits(of id: PeerID) -> DeviceTraits? { record(of: id)?.device }

  func isGateway(_ id: PeerID) -> Bool { traits(of: id) == nil }

  func member(_ id: PeerID, for app: AppName?) -> Session.Member {
    let peer = app.map { store.entries[id]?.shownToApps[$0] } ?? store.entries[id]?.shown
    var member = Session.Member(
      id: id, name: name(of: id), state: peer?.state ?? .notConnected, route: peer?.route,
      blocked: isBlocked(id))
    member.via = peer?.via ?? []
    return member
  }

  func peer(named name: String, among candidates: [PeerID], for app: AppName?) throws(Failure)
    -> PeerID?
  {
    try PeerNaming.peer(named: name, among: candidates.compactMap { store.entries[$0] }, for: app)
  }

  /// Takes what a source now says of a peer: nil if it has lost sight of it.
  package func see(_ id: PeerID, as hint: PeerHint?, through source: PeerHint.Source) {
    // These two are asked again on each dial. The same answer must not reset the back-off.
    let isRepeat =
      [.member, .dns].contains(source) && store.entries[id]?.hints[source] == hint
    guard id != context.me, !isRepeat, isGateway(id) else { return }
    store.update(id, orAddAs: hint.map { $0.name ?? DisplayName(fitting: id.short) }) { entry in
      entry.hints[source] = hint
      if hint?.name != nil { entry.isLinkLost = false }
      if !entry.isVerified, let sighting = entry.sighting, let name = sighting.name {
        entry.record.name = name
        entry.record.info = sighting.info
      }
    }
    setUnverified(store.entries[id]?.needsVerifying == true, about: id)
    if hint != nil { context.report(.peerSighted(id)) }
  }

  /// Remembers a member of a session. `name` is the one that it signed when it joined.
  package func remember(_ id: PeerID, as name: DisplayName) {
    guard store.entries[id]?.hasSharedSession != true else { return }
    store.update(id, orAddAs: name) { entry in
      if !entry.isVerified { entry.record.name = name }
      (entry.isVerified, entry.isStored, entry.hasSharedSession) = (true, true, true)
    }
  }

  /// `apps` are those that share an open session with the peer. Nil among them is the owner.
  func setInSession(with apps: Set<AppName?>, _ id: PeerID) {
    store.update(id, orAddAs: name(of: id)) { entry in
      (entry.isInSession, entry.appSessions) = (apps.contains(nil), Set(apps.compactMap(\.self)))
      if apps.isEmpty { (entry.isLinkLost, entry.error, entry.hints[.member]) = (false, nil, nil) }
    }
  }

  /// `apps` are those that have an invitation pending with the peer. Nil among them is the owner.
  func setInvited(by apps: Set<AppName?>, _ id: PeerID) {
    store.update(id) {
      ($0.isInvited, $0.appInvitations) = (apps.contains(nil), Set(apps.compactMap(\.self)))
    }
  }

  /// Takes what the peer says over its link.
  package func setApps(_ apps: [AppName: DiscoveryInfo], of id: PeerID) {
    store.update(id) { if $0.link != nil { $0.linkedApps = apps } }
  }

  package func setGroups(_ groups: [AppName?: [NearbyGroup]], of id: PeerID) {
    store.update(id) { if $0.link != nil { $0.linkedGroups = groups } }
  }

  func setDeclined(_ hasDeclined: Bool, _ id: PeerID) {
    store.update(id) { entry in
      entry.record.hasDeclined = hasDeclined
      if hasDeclined { entry.isStored = true }
    }
  }

  // MARK: Devices

  /// The device is in reach, under this name. Nil leaves its info as it is.
  package func deviceFound(
    _ id: PeerID, _ traits: DeviceTraits, name: DisplayName, info: DiscoveryInfo? = nil
  ) {
    let info = info ?? record(of: id)?.info ?? DiscoveryInfo()
    let profile = Profile(name: name, info: info, isAdvertising: true, isIntroduction: true)
    store.update(id, orAddAs: name) { entry in
      (entry.record.device, entry.record.name, entry.record.info) = (traits, name, info)
      entry.link = LinkStatus(route: .direct, profile: profile, roundTrip: nil, address: nil)
      (entry.isVerified, entry.record.isForgotten, entry.hints) = (true, false, [:])
    }
  }

  /// It records no error, since a phone is asleep most of the time.
  package func deviceLost(_ id: PeerID) { store.update(id) { $0.link = nil } }

  // MARK: Inherited blocks

  func block(_ id: PeerID, through sponsor: PeerID) {
    store.update(id, orAddAs: name(of: id)) { entry in
      (entry.record.isBlocked, entry.record.blockedThrough, entry.isStored) = (true, sponsor, true)
    }
    context.report(.peerBlocked(id))
  }

  /// Call it when `sponsor` is no longer blocked.
  func liftBlocks(through sponsor: PeerID) {
    for record in store.all.map(\.record) where record.blockedThrough == sponsor {
      store.update(record.id) { ($0.record.isBlocked, $0.record.blockedThrough) = (false, nil) }
      liftBlocks(through: record.id)
    }
  }

  // MARK: Links

  /// The most promising first.
  package func addresses(of id: PeerID) -> [SocketAddress] {
    guard let entry = store.entries[id] else { return [] }
    if let given = entry.record.givenAddress, given.literal == nil { lookUp(given, of: id) }
    let found =
      [entry.record.lastAddress, entry.record.givenAddress].compactMap { $0?.literal }
      + PeerHint.Source.allCases.flatMap { entry.hints[$0]?.addresses ?? [] }
    var listed: Set<SocketAddress> = []
    return found.filter { listed.insert($0).inserted }
  }

  /// Whether the peer may link with a gateway that is not advertising.
  /// Former members count, since one who was away must still be able to learn that a session ended.
  package func knows(_ id: PeerID) -> Bool {
    guard let entry = store.entries[id], !entry.record.isBlocked else { return false }
    return entry.hasSharedSession || entry.record.isTrusted
  }

  /// `link` is how the link stands after the event.
  package func note(_ event: LinkEvent, of id: PeerID, link: LinkStatus?) {
    var name = link?.profile.name
    if case .refusedIncoming = event { name = DisplayName(fitting: id.short) }
    store.update(id, orAddAs: name) { entry in
      entry.link = link
      if link == nil { (entry.linkedApps, entry.linkedGroups) = (nil, [:]) }
      if let link {
        (entry.record.name, entry.record.info) = (link.profile.name, link.profile.info)
        (entry.isVerified, entry.isLinkLost, entry.error) = (true, false, nil)
      }
      switch event {
      case .up:
        entry.instances = (link?.instance, entry.instances.latest)
        let address = link?.address.flatMap { HostAndPort($0.description, defaultPort: 0) }
        entry.record.lastAddress = address ?? entry.record.lastAddress
        entry.record.isForgotten = false
      case .down(let cause) where entry.isInAnySession && cause != .idle:
        (entry.isLinkLost, entry.error) = (true, cause)
      case .failed(let cause, let isRefusal):
        // "Shut down" explains more than the "connection refused" that follows it, so it stays.
        if isRefusal || entry.error != .shutDown { entry.error = cause }
      case .refusedIncoming(let cause) where cause != .notAdvertising:
        entry.error = cause
      default:
        break
      }
    }
    setUnverified(false, about: id)
  }

  /// Runs while the other addresses are dialled, so that a silent name server holds up no other path.
  private func lookUp(_ address: HostAndPort, of id: PeerID) {
    guard beingLookedUp.insert(id).inserted else { return }
    context.runtime.spawn { [self] in
      do {
        see(
          id,
          as: PeerHint(
            addresses: try await address.resolve(on: context.runtime.worker(named: "resolver"))),
          through: .dns)
      } catch {
        Log.debug("\(error)")
      }
      beingLookedUp.remove(id)
    }
  }

  private func setUnverified(_ isUnverified: Bool, about id: PeerID) {
    guard isUnverified != unverified.contains(id) else { return }
    unverified.formSymmetricDifference([id])
    context.report(.linksNeeded(unverified, .verification))
  }

  func reportGivenAddresses() {
    let given = store.entries.filter { $0.value.record.givenAddress != nil }
    context.report(.linksNeeded(Set(given.keys), .givenAddress))
  }
}
