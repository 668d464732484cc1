import EarshotDomain
import EarshotModels
import FoundationEssentials

extension Invitation {
  /// Copies what someone who joins should know of the group.
  package mutating func describe(_ group: Session) {
    (sessionName, host, talk, history) = (group.name, group.host, group.talk, group.history)
  }

  /// For one that counts as accepted although the invitee never saw it.
  mutating func dropUndeliveredContext() { (context, contextData) = (nil, nil) }

  func checkedSelection(_ names: [String]) throws(Failure) -> Set<String> {
    func invalid(_ detail: String) -> Failure { .invalid("invalid_selection", detail) }
    guard let offer else {
      throw invalid("The invitation offers no files to choose from. Leave \"only\" out.")
    }
    guard !names.isEmpty else { throw invalid("\"only\" is empty. Decline to take nothing.") }
    if let unknown = Set(names).subtracting(offer.names).min() {
      throw invalid("The offer holds no \(unknown.quoted). Choose among its \"names\".")
    }
    return Set(names)
  }

  mutating func end(as ending: InvitationEnding) {
    switch ending {
    case .declined(let given): (state, reason) = (.declined, given)
    case .cancelled: state = .cancelled
    case .expired: state = .expired
    case .failed(let failure): (state, error) = (.failed, failure)
    }
  }
}

extension NewInvitation {
  func checkedTimeout() throws(Failure) -> Duration {
    let seconds = timeout ?? 30
    let range = Limits.invitationTimeoutSeconds
    guard range.contains(seconds) else {
      throw .invalid(
        "invalid_timeout",
        "\"timeout\" must be from \(Int(range.lowerBound)) to \(Int(range.upperBound)) seconds.")
    }
    return .seconds(seconds)
  }

  func checkContextSize() throws(Failure) {
    let size = (context?.utf8.count ?? 0) + (contextData?.count ?? 0)
    guard size <= Limits.invitationContextBytes else {
      throw .tooLarge(
        "context_too_large",
        "The context takes \(size) bytes, and the limit is \(Limits.invitationContextBytes).")
    }
  }
}

extension Failure {
  static func notPending(_ invitation: Invitation) -> Failure {
    Failure(
      "invitation_settled",
      "The invitation is no longer pending: its state is \(invitation.state.rawValue). "
        + (invitation.error?.detail ?? "A new one can be sent."))
  }

  static func wrongDirection(of invitation: Invitation) -> Failure {
    Failure(
      "wrong_direction",
      invitation.direction == .outgoing
        ? "This gateway sent the invitation, so it can only cancel it. The invitee answers it."
        : "This gateway received the invitation, so it can accept, decline or block, but not cancel."
    )
  }
}
