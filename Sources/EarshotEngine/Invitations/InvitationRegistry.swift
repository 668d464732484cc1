import EarshotDomain
import EarshotModels
import EarshotRuntime

/// The invitations that callers see. Drivers record here how each one goes.
@Network
package final class InvitationRegistry {
  /// How many file names a settled offer keeps. Anyone nearby can make offers, and a thousand stay
  /// in `history`.
  private static let namesKept = 20

  private(set) var history = BoundedHistory<Invitation> { $0.state != .pending }
  /// The incoming ones that this gateway has accepted, and whose inviter has yet to confirm.
  private(set) var answered: Set<InvitationID> = []
  let settled: Waiters<InvitationID>

  private let context: EngineContext
  private let peers: PeerRegistry
  private var pendingIDs: Set<InvitationID> = []

  init(_ context: EngineContext, peers: PeerRegistry) {
    self.context = context
    self.peers = peers
    settled = Waiters(context.runtime)
  }

  var pending: [Invitation] { pendingIDs.sorted().compactMap { history[$0] } }

  func pending(of app: AppName?) -> [Invitation] { pending.filter { $0.app == app } }

  package func contains(_ id: InvitationID) -> Bool { history[id] != nil }

  package func add(_ invitation: Invitation) {
    history.record(invitation, of: invitation.app)
    guard invitation.state == .pending else { return }
    pendingIDs.insert(invitation.id)
    if invitation.direction == .outgoing { context.emit(.invitationSent(invitation)) }
    updateInvited(invitation.peer)
    guard invitation.direction == .incoming else { return }
    context.emit(.invitationReceived(invitation))
    context.report(.invitationReceived(invitation))
  }

  package func setCode(_ code: String?, of id: InvitationID) { update(id) { $0.code = code } }

  package func markAnswered(_ id: InvitationID) { answered.insert(id) }

  package func markAccepted(_ id: InvitationID, into session: SessionID) {
    if let invitation = history[id], invitation.app == nil {
      peers.setDeclined(false, invitation.peer)
    }
    update(id) { invitation in
      (invitation.session, invitation.state) = (session, .accepted)
      // Another invitation has brought the peer in, before this one was far enough to be shown.
      if invitation.direction == .outgoing, invitation.code == nil {
        invitation.dropUndeliveredContext()
      }
    }
  }

  package func end(_ id: InvitationID, as ending: InvitationEnding) {
    if case .declined = ending, let invitation = history[id], invitation.direction == .outgoing,
      invitation.app == nil
    {
      peers.setDeclined(true, invitation.peer)
    }
    update(id) { $0.end(as: ending) }
  }

  /// Takes what people wrote out of the invitations into a session, and returns their IDs. One that
  /// waits for the owner's answer is a new offer, and no part of the erased history.
  @discardableResult
  func clearTexts(in session: SessionID) -> Set<InvitationID> {
    var cleared: Set<InvitationID> = []
    for var invitation in history.all(of: context.sessionApps[session])
    where invitation.session == session {
      if invitation.state == .pending, invitation.direction == .incoming { continue }
      (invitation.sessionName, invitation.context, invitation.contextData) = (nil, nil, nil)
      invitation.reason = nil
      invitation.offer?.names = []
      history.record(invitation, of: invitation.app)
      cleared.insert(invitation.id)
    }
    return cleared
  }

  /// Call it when none of them is pending.
  func forgetAll(of app: AppName) { history.remove { $0.app == app } }

  private func updateInvited(_ peer: PeerID) {
    let withPeer = pendingIDs.lazy.compactMap { self.history[$0] }.filter { $0.peer == peer }
    peers.setInvited(by: Set(withPeer.map(\.app)), peer)
  }

  private func update(_ id: InvitationID, _ change: (inout Invitation) -> Void) {
    guard var invitation = history[id] else { return }
    change(&invitation)
    if invitation.state != .pending, let names = invitation.offer?.names {
      invitation.offer?.names = Array(names.prefix(Self.namesKept))
    }
    history.record(invitation, of: invitation.app)
    context.emit(.invitationUpdated(invitation))
    guard invitation.state != .pending else { return }
    pendingIDs.remove(id)
    answered.remove(id)
    updateInvited(invitation.peer)
    settled.wake(id)
  }
}
