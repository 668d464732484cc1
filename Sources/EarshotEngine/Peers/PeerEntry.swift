import EarshotIO
import EarshotLinks
import EarshotModels
import FoundationEssentials

/// What somebody says of a peer. Only a link proves any of it.
struct Hint: Equatable {
  enum Source: CaseIterable { case givenName, multicast, relay, member }

  /// Nil if the peer is not to be shown, and there are only addresses to try.
  var name: DisplayName?
  var info = DiscoveryInfo()
  var addresses: [SocketAddress]
}

/// All that the gateway knows of one peer.
struct PeerEntry {
  var record: PeerRecord
  /// When it was first met, among all peers.
  let rank: Int
  /// It is in the database, since the owner has had to do with it.
  var isStored = false
  /// The name is from the peer's own key, so no hint may change it.
  var isVerified = false
  var hints: [Hint.Source: Hint] = [:]
  var link: LinkStatus?
  var isInSession = false
  var hasSharedSession = false
  var isInvited = false
  /// Its link has died, which is fresher news than discovery records that have yet to expire.
  var isCutOff = false
  var error: Failure?
  /// As the event feed last showed it.
  var shown: Peer?

  /// The hint that names the peer.
  var sighting: Hint? {
    Hint.Source.allCases.lazy.compactMap { hints[$0] }.first { $0.name != nil }
  }

  /// A hint disagrees with what the peer itself has said, and no link is there to settle it.
  var isInDoubt: Bool {
    guard isVerified, link == nil, let sighting else { return false }
    return sighting.name != record.name || sighting.info != record.info
  }

  /// Nothing would be lost if it were dropped from memory.
  var isDisposable: Bool { !isStored && !isInvited && hints.isEmpty && link == nil }

  var isListed: Bool {
    shown?.found == true || isInSession || record.isTrusted || record.isBlocked
  }

  func peer(isBrowsing: Bool) -> Peer {
    let isSighted = isBrowsing && sighting != nil && !isCutOff
    let isIntroduced =
      link.map {
        $0.profile.isAdvertising
          && (record.givenAddress != nil || isBrowsing && $0.profile.isIntroduction)
      } ?? false
    let state: Peer.State =
      if isInSession, link != nil { .connected } else if isInvited { .connecting } else {
        .notConnected
      }
    return Peer(
      id: record.id, name: record.name, info: record.info, found: isSighted || isIntroduced,
      state: state, route: link?.route, trusted: record.isTrusted, blocked: record.isBlocked,
      rttMs: link?.roundTrip.map { ($0 / .microseconds(10)).rounded() / 100 },
      lastSeen: isSighted || link != nil ? .now : record.lastSeen, error: error)
  }
}

extension Peer {
  /// Whether the change is worth an event. The time moves on, and the round trip always wobbles.
  func differsNotably(from earlier: Peer) -> Bool {
    var steadied = self
    steadied.lastSeen = earlier.lastSeen
    if let now = rttMs, let then = earlier.rttMs, abs(now - then) < max(5, then / 2) {
      steadied.rttMs = then
    }
    return steadied != earlier
  }
}
