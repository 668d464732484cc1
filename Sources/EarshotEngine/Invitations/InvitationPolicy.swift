import EarshotDomain
import EarshotModels
import EarshotRuntime

/// Whom this gateway may invite, and what it does with the invitations of others.
@Network
package struct InvitationPolicy {
  let settings: Settings
  let apps: AppRegistry
  let peers: PeerRegistry
  let sessions: SessionRegistry
  let invitations: InvitationRegistry

  /// `app` is nil for an invitation to the owner. `.accept` only tells the driver that nobody will be
  /// asked: `Invitations.autoAcceptIfAllowed` accepts it, once the driver has recorded it.
  package func disposition(
    ofInvitationTo session: SessionID, kind: Session.Kind, app: AppName?, from peer: PeerID
  ) -> InvitationDisposition {
    if peers.isBlocked(peer) { return .refuse(.declined()) }
    let isIn =
      kind == .pair
      ? sessions.pair(with: peer, of: app) != nil
      : sessions.isOpen(session) && sessions.store[session]?.app == app
    if isIn { return .alreadyIn }
    let isInvitedBack = invitations.pending(of: app).contains {
      $0.peer == peer && $0.direction == .outgoing
    }
    let isMember = !sessions.sessions(with: peer, of: app).isEmpty
    if let app {
      guard isInvitedBack || apps.advertised[app] != nil || isMember && apps.isRunning(app) else {
        return .refuse(.failed(.appNotRunning))
      }
    } else if !settings.current.advertising, !(peers.isTrusted(peer) || isInvitedBack || isMember) {
      return .refuse(.failed(.notAdvertising))
    }
    if autoAccepts(peer, for: app) { return .accept }
    let isCrossing = isInvitedBack && kind == .pair
    return acceptPolicy(of: app) == .trusted && !isCrossing ? .refuse(.declined()) : .ask
  }

  /// `wasRemoved` is whether the host has removed the peer from that group.
  package func disposition(
    ofRequestToJoin id: SessionID, app: AppName?, from peer: PeerID, wasRemoved: Bool
  ) -> InvitationDisposition {
    if peers.isBlocked(peer) { return .refuse(.declined()) }
    guard sessions.isOpen(id), sessions.isHost(of: id), let group = sessions.store[id],
      group.app == app, app.map({ apps.advertised[$0] != nil }) ?? true
    else { return .refuse(.failed(.groupClosed)) }
    if group.members.contains(peer) { return .alreadyIn }
    if invited(into: id).contains(peer) { return .accept }
    if group.hosting?.joining == .invited { return .refuse(.failed(.groupClosed)) }
    guard hasRoom(for: peer, in: group) else { return .refuse(.failed(.groupFull)) }
    guard group.hosting?.joining == .open else { return .ask }
    return wasRemoved ? .refuse(.failed(.removedFromGroup)) : .accept
  }

  private func acceptPolicy(of app: AppName?) -> AcceptPolicy {
    app.map { apps[$0]?.accept ?? .trusted } ?? settings.current.accept
  }

  /// Whether a device may ask to send something. Unlike a gateway's, its pair is no consent to that.
  package func hearsOffers(from peer: PeerID) -> Bool {
    guard !peers.isBlocked(peer) else { return false }
    let isKnown = peers.isTrusted(peer) || sessions.pair(with: peer) != nil
    return isKnown || settings.current.advertising && settings.current.accept != .trusted
  }

  /// Blocks a group's newcomer if a blocked peer has brought it in. Call it before the newcomer is
  /// recorded as a member. `sponsors` are its inviter, that one's inviter, and so on.
  package func screen(_ newcomer: PeerID, sponsors: [PeerID], app: AppName?) {
    // A block holds for all, so in an app's group a session with any app exempts a peer too.
    func isExempt(_ peer: PeerID) -> Bool {
      isWelcome(peer, to: nil)
        || app != nil && (isWelcome(peer, to: app) || !sessions.sessions(with: peer).isEmpty)
    }
    guard !peers.isBlocked(newcomer), !isExempt(newcomer),
      let nearest = sponsors.first(where: { peers.isBlocked($0) || isExempt($0) }),
      peers.isBlocked(nearest)
    else { return }
    peers.block(newcomer, through: nearest)
  }

  /// Whether the owner, or the app, has let the peer in already. Such a peer inherits no block, or a
  /// blocked peer could get the owner's friends blocked by inviting them.
  private func isWelcome(_ peer: PeerID, to app: AppName?) -> Bool {
    peer == settings.current.id || peers.isTrusted(peer)
      || peers.record(of: peer)?.wasUnblocked == true
      || !sessions.sessions(with: peer, of: app).isEmpty
      || invitations.pending(of: app).contains {
        $0.peer == peer && ($0.direction == .outgoing || invitations.answered.contains($0.id))
      }
  }

  /// Whether the peer's invitations need no answer. Trust counts only for the owner's.
  func autoAccepts(_ peer: PeerID, for app: AppName? = nil) -> Bool {
    // A guest's link has a policy of its own.
    guard peers.traits(of: peer)?.protocolName != .browser else { return false }
    return acceptPolicy(of: app) == .all || app == nil && peers.isTrusted(peer)
  }

  /// Whether `--auto-invite` offers the peer a pair.
  func autoInvites(_ peer: PeerID) -> Bool {
    guard let record = peers.record(of: peer), record.device == nil else { return false }
    return !record.isBlocked && !record.hasDeclined && sessions.pair(with: peer) == nil
      && !invitations.pending(of: nil).contains { $0.peer == peer && $0.kind == .pair }
  }

  func checkRoom(for peer: PeerID, in group: SessionRecord) throws(Failure) {
    guard group.kind == .group else {
      throw Failure("not_a_group", "A pair never grows. Make a group, and invite into that.")
    }
    guard !group.members.contains(peer) else {
      throw Failure("already_member", "That peer is in the group already.")
    }
    guard hasRoom(for: peer, in: group) else { throw .groupFull }
  }

  private func hasRoom(for peer: PeerID, in group: SessionRecord) -> Bool {
    Set(group.members + invited(into: group.id) + [peer]).count < Limits.groupMembers
  }

  /// Those for whom a place is kept. A request to join keeps none, since anyone can send it.
  private func invited(into group: SessionID) -> [PeerID] {
    invitations.pending.filter { $0.session == group && $0.direction == .outgoing }.map(\.peer)
  }
}

extension Failure {
  fileprivate static let groupFull = Failure(
    "group_full", "A group holds \(Limits.groupMembers) members, counting pending invitations.")
  fileprivate static let removedFromGroup = Failure(
    "removed_from_group", "The host has removed this gateway from the group. Ask for an invitation."
  )
}
