import EarshotModels
import EarshotStore

/// The time until which unfinished work with `peer` in `session` may still finish, now that one of
/// the two has left or the peer is blocked. Whatever is unfinished then fails with `cause`.
struct DrainDeadline {
  let session: SessionID
  /// Nil for every peer.
  let peer: PeerID?
  let time: RunningTime
  let cause: Failure

  /// For work that gets no grace.
  static func now(for peer: PeerID?, in session: SessionID, cause: Failure) -> DrainDeadline {
    DrainDeadline(session: session, peer: peer, time: .zero, cause: cause)
  }

  func covers(_ peer: PeerID, in session: SessionID) -> Bool {
    session == self.session && (self.peer == nil || peer == self.peer)
  }
}

extension Failure {
  static let sessionLeft = Failure(
    "session_ended", "This gateway left the session before this was through. Invite the peer again."
  )
  static let memberLeft = Failure(
    "session_ended", "The peer left the session before this was through. Invite it again.")
  static let removedHere = Failure(
    "session_ended", "The host removed this gateway from the group before this was through.")
  static let memberRemoved = Failure(
    "session_ended", "The host removed the peer from the group before this was through.")
  static let blockedHere = Failure(
    "blocked", "This gateway has blocked the peer. Unblock it first.")
  /// A blocked peer gets this too, so that it cannot tell that it is blocked.
  static let notAdmitted = Failure(
    "refused", "The recipient takes nothing from this sender in this session.")
  /// Both ends may show it, so it does not say which of them has left.
  static let sessionOver = Failure(
    "session_ended", "One end left the session before this was through. Invite the peer again.")

  /// What the peer is told of it. A drain's cause is worded for this end, and may be a block.
  var asToldToPeer: Failure {
    switch self {
    case .blockedHere: .notAdmitted
    case .sessionLeft, .memberLeft, .removedHere, .memberRemoved: .sessionOver
    default: self
    }
  }
}
