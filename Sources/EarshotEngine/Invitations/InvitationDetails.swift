import EarshotModels
import EarshotProtocol
import FoundationEssentials

extension Invitation {
  /// A pending invitation, as the API shows an offer.
  init(id: InvitationID, direction: Direction, peer: PeerID, offer: Offer, timeout: Duration) {
    let now = Date.now
    self.init(
      id: id, direction: direction, peer: peer, session: offer.session,
      sessionName: offer.sessionName, kind: offer.kind, members: offer.members,
      context: offer.context, contextData: offer.contextData.map { Data($0) }, createdAt: now,
      expiresAt: now + timeout, state: .pending)
  }

  mutating func end(as ending: Ending) {
    switch ending {
    case .declined: state = .declined
    case .cancelled: state = .cancelled
    case .expired: state = .expired
    case .failed(let failure): (state, error) = (.failed, failure)
    }
  }
}

extension NewInvitation {
  func checkedTimeout() throws(Problem) -> Duration {
    let seconds = timeout ?? 30
    let range = Limits.invitationTimeoutSeconds
    guard range.contains(seconds) else {
      throw .invalid(
        "invalid_timeout",
        "\"timeout\" must be from \(Int(range.lowerBound)) to \(Int(range.upperBound)) seconds.")
    }
    return .seconds(seconds)
  }
}

extension Problem {
  static func notPending(_ invitation: Invitation) -> Problem {
    .conflict(
      "invitation_settled",
      "The invitation is no longer pending: its state is \(invitation.state.rawValue). "
        + (invitation.error?.detail ?? "A new one can be sent."))
  }

  static func wrongEnd(of invitation: Invitation) -> Problem {
    .conflict(
      "wrong_direction",
      invitation.direction == .outgoing
        ? "This gateway sent the invitation, so it can only cancel it. The invitee answers it."
        : "This gateway received the invitation, so it can accept, decline or block, but not cancel."
    )
  }
}

extension Failure {
  static let notAdmissible = Failure(
    "session_ended", "The inviter has left the group, or the group is full. Ask another member.")
}

extension AbandonedExchanges {
  var checks: [Diagnostics.Check] {
    guard total >= Self.limit else { return [] }
    let isBarring = areTooMany(at: .now)
    return [
      Diagnostics.Check(
        topic: .invitations, status: isBarring ? .error : .warning, code: "abandoned_exchanges",
        summary: "\(total) invitations were dropped before their code was shown."
          + (isBarring ? " Strangers cannot invite this gateway for a minute." : ""),
        advice: "Someone may be searching for a matching code. Compare codes with care.")
    ]
  }
}
