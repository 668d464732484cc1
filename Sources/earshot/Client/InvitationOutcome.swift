import EarshotClient
import EarshotSystem

extension GatewayClient.Invitations {
  /// Polls until the invitation has its code, which needs a link to the peer.
  func withCode(_ sent: Invitation, to peer: Peer, announcesDelay: Bool = true) async throws
    -> Invitation
  {
    var invitation = sent
    var backoff = Backoff(.milliseconds(10) ... .milliseconds(250))
    var noticeTime: Instant? = announcesDelay ? .now + .seconds(2) : nil
    while invitation.state == .pending, invitation.code == nil {
      if let time = noticeTime, time <= .now {
        Console.errors.remark("Trying to reach \(peer.label)…")
        noticeTime = nil
      }
      try await Task.sleep(for: backoff.next())
      invitation = try await get(sent.id)
    }
    if invitation.state != .pending { try invitation.expectAccepted() }
    return invitation
  }

  /// Waits for the answer, and throws unless it is an acceptance.
  func waitUntilAccepted(_ id: InvitationID) async throws -> Invitation {
    let answered = try await outcome(of: id)
    try answered.expectAccepted()
    return answered
  }

  /// Returns the invitation as it has ended, which may be by an answer that came first.
  func cancelIfPending(_ id: InvitationID) async throws -> Invitation {
    do {
      return try await cancel(id)
    } catch is Problem {
      return try await get(id)
    }
  }
}

extension Invitation {
  /// The code with which `expectAccepted` says that the invitation did not reach its peer.
  static let peerAway = "peer_away"

  func expectAccepted() throws(Failure) {
    let noun = request == true ? "request" : "invitation"
    let cause: String
    switch state {
    case .accepted: return
    case .declined:
      cause = "The \(noun) was declined" + (reason.map { ": \"\($0.madeVisible)\"" } ?? ".")
    case .cancelled: cause = "The \(noun) was cancelled."
    case .expired, .pending: cause = "Nobody answered the \(noun) in time."
    case .failed
    where request != true
      && ["unreachable", "connection_lost", "peer_stopped"].contains(error?.code):
      throw Failure(
        Self.peerAway,
        "The peer is away, and must be there once to accept. While a pair is open, files and "
          + "messages can wait for it. \(error?.detail ?? "")")
    case .failed: cause = "The \(noun) has failed."
    }
    throw Failure("invitation_\(state)", cause + (error.map { " \($0)" } ?? ""))
  }
}
