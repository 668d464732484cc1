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

  private let me: PeerID
  private let peers: Peers
  private let links: Links
  private let alarm = Alarm()
  private var members: Set<PeerID> = []
  private var farewells: [Farewell] = []

  init(me: PeerID, peers: Peers, links: Links) {
    self.me = me
    self.peers = peers
    self.links = links
  }

  func follow(_ book: SessionBook) {
    isFollowing = true
    defer { isFollowing = false }
    let former = members
    members = Set(book.open.flatMap(book.others))
    for roster in book.open.compactMap({ book.rosters[$0] }) { meet(roster) }
    for peer in members.symmetricDifference(former) {
      peers.setInSession(members.contains(peer), peer)
    }
    keepLinks()
  }

  func meet(_ roster: Roster) {
    for stay in roster.stays where stay.peer != me {
      peers.remember(stay.peer, as: stay.admission.name)
    }
  }

  func sessionsBeingLeft(with peer: PeerID) -> [SessionID] {
    farewells.filter { $0.peer == peer }.map(\.session)
  }

  /// What is left of the grace with a peer that is no longer in the session with this gateway.
  func parting(from peer: PeerID, in session: SessionID) -> Parting {
    let farewell = farewells.last { $0.peer == peer && $0.session == session }
    return Parting(
      session: session, peers: [peer], grace: farewell.map { $0.until - .now } ?? .zero,
      cause: farewell?.theyLeft == false ? .sessionLeft : .memberLeft)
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
