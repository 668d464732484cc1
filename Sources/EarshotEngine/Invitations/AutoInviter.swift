import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Invites each peer that is found into a pair, unless there is one or the peer has declined.
@Network
struct AutoInviter {
  let policy: InvitationPolicy
  let invitations: Invitations

  func peerFound(_ id: PeerID) {
    // Posted, so that whatever made it found, such as a new link, has been dealt with first.
    Network.post {
      guard policy.autoInvites(id) else { return }
      do {
        _ = try invitations.invite(NewInvitation(peer: id.rawValue))
      } catch {
        Log.warning("Cannot invite \(id.short): \(error)")
      }
    }
  }
}
