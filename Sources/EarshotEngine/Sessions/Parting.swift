import EarshotModels

/// Word that whatever is unfinished with `peers` in `session` has `grace` left, and then fails.
struct Parting {
  let session: SessionID
  let peers: [PeerID]
  let grace: Duration
  let cause: Failure
}

extension Failure {
  static let sessionLeft = Failure(
    "session_ended", "This gateway left the session before this was through. Invite the peer again."
  )
  static let memberLeft = Failure(
    "session_ended", "The peer left the session before this was through. Invite it again.")
  static let blockedHere = Failure(
    "blocked", "This gateway has blocked the peer. Unblock it first.")
  /// Also what a blocked peer hears, since a block is not announced.
  static let notAdmitted = Failure(
    "refused", "The recipient takes nothing from this sender in this session.")
}
