import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol

/// The peers that this gateway shares a session with, or did until a moment ago.
///
/// It keeps their links up, through the grace in which what was queued may still go out.
@Network
final class Company {
  private struct Farewell {
    let peer: PeerID
    let session: SessionID
    let theyLeft: Bool
    let until: Instant
  }

  /// Whether it is in the middle of telling `Peers` of a change in the sessions.
  private(set) var isFollowing = false

  private let peers: Peers
  private let links: Links
  private let alarm = Alarm()
  private var members: Set<PeerID> = []
  private var farewells: [Farewell] = []

  init(peers: Peers, links: Links) {
    self.peers = peers
    self.links = links
  }

  func follow(_ book: SessionBook) {
    isFollowing = true
    defer { isFollowing = false }
    let former = members
    members = Set(book.open.flatMap(book.others))
    for stay in book.open.flatMap({ book.rosters[$0]?.stays ?? [] })
    where stay.peer != book.me {
      peers.remember(stay.peer, as: stay.admission.name)
    }
    for peer in members.symmetricDifference(former) {
      peers.setInSession(members.contains(peer), peer)
    }
    keepLinks()
  }

  func part(from others: [PeerID], in session: SessionID, theyLeft: Bool) {
    let until = Instant.now + Limits.leavingGrace
    farewells += others.map {
      Farewell(peer: $0, session: session, theyLeft: theyLeft, until: until)
    }
  }

  /// Whether `peer` has left the session so lately that what it had queued is still taken.
  func isLeaving(_ peer: PeerID, _ session: SessionID) -> Bool {
    farewells.contains { $0.theyLeft && $0.peer == peer && $0.session == session }
  }

  private func keepLinks() {
    farewells.removeAll { $0.until <= .now }
    links.keep(members.union(farewells.map(\.peer)), for: .session)
    if let next = farewells.first { alarm.set(at: next.until) { [weak self] in self?.keepLinks() } }
  }
}
