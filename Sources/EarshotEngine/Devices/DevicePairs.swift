import EarshotDomain
import EarshotModels
import EarshotRuntime
import FoundationEssentials

/// The invitations and pairs of one `SecondaryDriver`'s devices.
@Network
package final class DevicePairs {
  package enum Answer: Sendable {
    /// `only` is what the owner has chosen of an offer.
    case accepted(into: SessionID, only: Set<String>?)
    case ended(InvitationEnding)
  }

  private struct PendingInvitation {
    let invitation: Invitation
    let expiry: OneShotTimer
    let answer: @Network (Answer) -> Void
  }

  /// The owner may have to walk over from the phone.
  package static let timeout = Duration.seconds(600)

  let protocolName: Peer.ProtocolName
  private let context: DriverContext
  private var pending: [InvitationID: PendingInvitation] = [:]

  package init(_ context: DriverContext, speaking protocolName: Peer.ProtocolName) {
    self.context = context
    self.protocolName = protocolName
  }

  /// Each open pair, by its device.
  package var all: [PeerID: SessionID] {
    let open = context.sessions.store.open.compactMap { id in peer(in: id).map { ($0, id) } }
    return Dictionary(open) { first, _ in first }
  }

  package func peer(in session: SessionID) -> PeerID? {
    context.sessions.members(of: session).first {
      context.peers.record(of: $0)?.device?.protocolName == protocolName
    }
  }

  /// Returns the pair with the device, which is made if there is none.
  @discardableResult
  package func open(with peer: PeerID, as id: SessionID? = nil) -> SessionID {
    if let pair = context.sessions.pair(with: peer) { return pair }
    // The pair that an invitation named may have ended since, and then stays ended.
    let pair = id.flatMap { context.sessions[$0] == nil ? $0 : nil } ?? context.runtime.randomID()
    context.peers.remember(peer, as: context.peers.name(of: peer))
    context.sessions.open(pair, kind: .pair, name: nil, members: [peer])
    return pair
  }

  /// Ends a pair, and at once what was being transferred in it. `leaver` is nil for this gateway.
  package func end(_ pair: SessionID, by leaver: PeerID? = nil, because cause: Failure? = nil) {
    guard let peer = peer(in: pair) else { return }
    let usual: Failure =
      context.sessions.access.reasonNotToSend(to: peer)
      ?? (leaver == nil ? .sessionLeft : .memberLeft)
    for transfer in context.deviceTransfers.unsettled(with: peer) {
      context.deviceTransfers.settle(transfer.id, as: .failed(cause ?? usual))
    }
    context.sessions.end(pair, by: leaver ?? context.settings.current.id, reason: .left)
  }

  /// An invitation from the device, for `ask`.
  package func invitation(from peer: PeerID) -> Invitation {
    let now = context.runtime.date
    return Invitation(
      id: context.runtime.randomID(), direction: .incoming, peer: peer,
      session: context.sessions.pair(with: peer) ?? context.runtime.randomID(), kind: .pair,
      members: [], createdAt: now, expiresAt: now + Self.timeout, state: .pending)
  }

  /// Shows the invitation to the owner. `answer` is called once, perhaps before this returns.
  package func ask(_ invitation: Invitation, then answer: @escaping @Network (Answer) -> Void) {
    let expiry = OneShotTimer(context.runtime)
    pending[invitation.id] = PendingInvitation(
      invitation: invitation, expiry: expiry, answer: answer)
    expiry.set(after: Self.timeout) { [weak self] in self?.end(invitation.id, as: .expired) }
    context.invitations.add(invitation)
  }

  package func accept(_ id: InvitationID, only: Set<String>? = nil) {
    guard let asked = pending.removeValue(forKey: id) else { return }
    let pair = open(with: asked.invitation.peer, as: asked.invitation.session)
    context.invitations.markAccepted(id, into: pair)
    asked.answer(.accepted(into: pair, only: only))
  }

  package func end(_ id: InvitationID, as ending: InvitationEnding) {
    guard let asked = pending.removeValue(forKey: id) else { return }
    context.invitations.end(id, as: ending)
    asked.answer(.ended(ending))
  }
}
