import EarshotIO
import EarshotModels

/// Invites each peer that is found into a pair, unless there is one or the peer has declined.
@Network
final class AutoInviter {
  private let peers: Peers
  private let sessions: Sessions
  private let invitations: Invitations

  init(peers: Peers, sessions: Sessions, invitations: Invitations) {
    self.peers = peers
    self.sessions = sessions
    self.invitations = invitations
    peers.onChange { [unowned self] before, peer in
      guard peer.found, before?.found != true else { return }
      // Later, so that whatever made it found, such as a new link, has been dealt with.
      Network.post { self.invite(peer.id) }
    }
  }

  private func invite(_ id: PeerID) {
    guard let record = peers.record(of: id), !record.isBlocked, !record.hasDeclined,
      sessions.book.pair(with: id) == nil, !invitations.isNegotiatingPair(with: id)
    else { return }
    do {
      _ = try invitations.invite(NewInvitation(peer: id.rawValue))
    } catch {
      Log.warning("Cannot invite \(id.short): \(error)")
    }
  }
}
