import EarshotModels
import EarshotRuntime
import EarshotStore

/// Keeps links up to the members of open sessions, and to former members for `Limits.leavingGrace`,
/// so that what was queued before a leave can still be delivered.
@Network
final class MemberLinkKeeper {
  /// True while `setMembers` changes peers. The session's own event follows, and shows the change.
  private(set) var isUpdatingPeers = false

  private let context: EngineContext
  private let peers: PeerRegistry
  private let timer: OneShotTimer
  private var members: [PeerID: Set<AppName?>] = [:]
  /// In order of `until`.
  private(set) var graces: [Grace]

  init(_ context: EngineContext, peers: PeerRegistry, graces: [Grace]) {
    self.graces = graces.sorted { $0.until < $1.until }
    self.context = context
    self.peers = peers
    timer = OneShotTimer(context.runtime)
  }

  /// `current` is everyone who shares an open session with this gateway, and whose sessions those are.
  func setMembers(_ current: [PeerID: Set<AppName?>]) {
    isUpdatingPeers = true
    defer { isUpdatingPeers = false }
    let changed = Set(current.keys).union(members.keys).filter { current[$0] != members[$0] }
    members = current
    for peer in changed.sorted() { peers.setInSession(with: current[peer] ?? [], peer) }
    reportLinksNeeded()
  }

  func beginGrace(with others: [PeerID], in session: SessionID, peerLeft: Bool) {
    let until = context.runningTime + Limits.leavingGrace
    graces += others.map { Grace(peer: $0, session: session, peerLeft: peerLeft, until: until) }
  }

  func endGrace(with peers: [PeerID], in session: SessionID) {
    graces.removeAll { $0.session == session && peers.contains($0.peer) }
  }

  func sessionsInGrace(with peer: PeerID) -> [SessionID] {
    graces.filter { $0.peer == peer }.map(\.session)
  }

  /// Whether `peer` left the session so recently that what it had queued is still accepted.
  func isDraining(_ peer: PeerID, from session: SessionID) -> Bool {
    graces.contains { $0.peerLeft && $0.peer == peer && $0.session == session }
  }

  /// For a peer that no longer shares the session. The deadline has passed if the grace is over.
  func drainDeadline(for peer: PeerID, in session: SessionID) -> DrainDeadline {
    let grace = graces.last { $0.peer == peer && $0.session == session }
    return DrainDeadline(
      session: session, peer: peer, time: grace?.until ?? .zero,
      cause: grace?.peerLeft == false ? .sessionLeft : .memberLeft)
  }

  private func reportLinksNeeded() {
    let now = context.runningTime
    graces.removeAll { $0.until <= now }
    context.report(.linksNeeded(Set(members.keys).union(graces.map(\.peer)), .session))
    if let next = graces.first {
      timer.set(after: next.until - now) { [weak self] in
        // Otherwise a crash could set the running time back into the grace.
        self?.context.saveRunningTime()
        self?.reportLinksNeeded()
      }
    }
  }
}
