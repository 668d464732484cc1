import EarshotDomain
import EarshotModels
import FoundationEssentials

/// All that the gateway knows of one peer.
struct PeerEntry {
  var record: PeerRecord
  /// Its place in the order in which peers were first seen.
  let ordinal: Int
  /// Whether `record` is kept in the database. Peers that were only seen are not.
  var isStored = false
  /// The name came over a link or with a signature, so no hint may change it.
  var isVerified = false
  var hints: [PeerHint.Source: PeerHint] = [:]
  var link: LinkStatus?
  /// The IDs of its process on the latest link and on the one before. They differ after a restart.
  var instances: (latest: UInt64?, earlier: UInt64?)
  /// These two are about the owner's sessions and invitations.
  var isInSession = false
  var isInvited = false
  /// Whether it has ever been in a session of the owner or of any app.
  var hasSharedSession = false
  var appSessions: Set<AppName> = []
  var appInvitations: Set<AppName> = []
  /// The apps that it advertises, as it has said over the present link.
  var linkedApps: [AppName: DiscoveryInfo]?
  /// The groups that it lists over the present link, for each app and for nil the owner.
  var linkedGroups: [AppName?: [NearbyGroup]] = [:]
  /// Its link has died, so it does not count as found, even while its discovery records live on.
  var isLinkLost = false
  var error: Failure?
  /// As the event feed last showed it.
  var shown: Peer?
  var shownToApps: [AppName: Peer] = [:]

  var isInAnySession: Bool { isInSession || !appSessions.isEmpty }

  /// The apps that it advertises: as it has said over its link, or else as a hint says.
  var apps: [AppName] { linkedApps?.keys.sorted() ?? sighting?.apps ?? [] }

  /// Those of its listed groups that the app, or for nil the owner, is shown.
  func groups(for app: AppName?) -> [NearbyGroup] {
    let isRunning = app.map { linkedApps?[$0] != nil } ?? true
    return isRunning && !record.isBlocked ? linkedGroups[app] ?? [] : []
  }

  /// The most trusted hint that has a name.
  var sighting: PeerHint? {
    PeerHint.Source.allCases.lazy.compactMap { hints[$0] }.first { $0.name != nil }
  }

  /// A hint disagrees with what the peer itself has said, and no link is there to settle it.
  var needsVerifying: Bool {
    guard isVerified, link == nil, let sighting else { return false }
    return sighting.name != record.name || sighting.info != record.info
  }

  /// Nothing would be lost if it were dropped from memory.
  var isDisposable: Bool {
    !isStored && !isInvited && appInvitations.isEmpty && hints.isEmpty && link == nil
  }

  var isListed: Bool {
    shown?.found == true || isInSession || record.isTrusted || record.isBlocked
  }

  func peer(isBrowsing: Bool, at now: Date) -> Peer {
    let isSighted = isBrowsing && sighting != nil && !isLinkLost
    let isIntroduced =
      link.map {
        $0.profile.isAdvertising
          && (record.givenAddress != nil || isBrowsing && $0.profile.isIntroduction)
      } ?? false
    var peer = Peer(
      id: record.id, name: record.name, info: record.info, found: isSighted || isIntroduced,
      state: state(for: nil), route: link?.route, trusted: record.isTrusted,
      blocked: record.isBlocked,
      blockedThrough: record.blockedThrough,
      rttMs: rttMs,
      lastSeen: isSighted || link != nil ? now : record.lastSeen, error: error)
    if let device = record.device {
      (peer.protocol, peer.can) = (device.protocolName, [.messages, .files])
      (peer.encrypted, peer.authenticated) = (device.isEncrypted, device.isAuthenticated)
    }
    (peer.apps, peer.groups) = (apps, groups(for: nil))
    peer.via = link?.via ?? []
    return peer
  }

  /// It shows nothing that the owner has with the peer, but for a block, which holds for all.
  func peer(for app: AppName, isBrowsing: Bool, at now: Date) -> Peer {
    let (info, earlier) = (linkedApps?[app], shownToApps[app])
    let isMember = appSessions.contains(app)
    let isLinked = link != nil && (info != nil || isMember || appInvitations.contains(app))
    let wasLinked = earlier?.route != nil
    var peer = Peer(
      id: record.id, name: record.name, info: info ?? earlier?.info ?? DiscoveryInfo(),
      found: isBrowsing && info != nil && !record.isBlocked, state: state(for: app),
      route: isLinked ? link?.route : nil, trusted: false, blocked: record.isBlocked,
      blockedThrough: nil, rttMs: isLinked ? rttMs : nil,
      lastSeen: isLinked || wasLinked ? now : earlier?.lastSeen, error: isMember ? error : nil)
    peer.groups = groups(for: app)
    return peer
  }

  func isListed(for app: AppName) -> Bool {
    shownToApps[app]?.found == true || appSessions.contains(app)
  }

  private var rttMs: Double? { link?.roundTrip.map { ($0 / .microseconds(10)).rounded() / 100 } }

  private func state(for app: AppName?) -> Peer.State {
    if link != nil, app.map(appSessions.contains) ?? isInSession { return .connected }
    return app.map(appInvitations.contains) ?? isInvited ? .connecting : .notConnected
  }
}

extension Peer {
  /// Whether the change is worth an event. `lastSeen` and small changes in `rttMs` are not.
  func differsNotably(from earlier: Peer) -> Bool {
    var steadied = self
    steadied.lastSeen = earlier.lastSeen
    if let now = rttMs, let then = earlier.rttMs, abs(now - then) < max(5, then / 2) {
      steadied.rttMs = then
    }
    return steadied != earlier
  }
}
