import EarshotClient
import EarshotIO

/// The rule for keys never met before. Anyone can call themselves `laptop`.
enum Acquaintance {
  static let rule =
    "Anyone can take any name. So a peer that is not trusted, and has never shared a session with "
    + "this gateway, needs its six-digit code confirmed at the terminal, its full ID, or --yes."

  static let yes = Option.flag("yes", letter: "y", "Do not ask to confirm a peer never met before")

  /// Asks whether the other screen shows the invitation's code, and throws unless it does.
  ///
  /// The question is dropped if the invitation comes to nothing meanwhile.
  static func confirm(_ invitation: Invitation, at prompt: Prompt, of gateway: GatewayClient)
    async throws
  {
    guard let code = invitation.spacedCode else { throw unconfirmed }
    try await withThrowingTaskGroup { group in
      group.addTask {
        guard try await prompt.confirm("Does the other screen show \(code, .bold)?") else {
          throw unconfirmed
        }
        return true
      }
      group.addTask {
        try await gateway.invitations.outcome(of: invitation.id).expectAccepted()
        return false
      }
      while try await group.next() == false {}
      group.cancelAll()
    }
  }

  private static let unconfirmed = Failure(
    "code_not_confirmed",
    "The code was not confirmed, so nothing was sent. If the codes differ, that is someone else.")
}

extension Peer {
  func isMet(in sessions: [Session]) -> Bool {
    trusted || sessions.contains { $0.members.contains { $0.id == id } }
  }
}

extension Invocation {
  /// Whether the peer that the user called `text` is beyond doubt the one that was meant.
  func isSure(of peer: Peer, named text: String) async throws -> Bool {
    if try arguments.isSet(Acquaintance.yes) || text.lowercased() == peer.id.rawValue {
      return true
    }
    return peer.isMet(in: try await gateway.sessions.list())
  }
}

extension Failure {
  /// `otherWay` is one more thing that the user can do, such as "Run this at a terminal".
  static func neverMet(_ peer: Peer, _ otherWay: String) -> Failure {
    Failure(
      "peer_never_met",
      "\(peer.name.text.quoted) has a key never met before, and anyone can take that name. "
        + "\(otherWay), or add --yes, or name it by its full ID once you have checked that against "
        + "its 'earshot status': \(peer.id)")
  }
}

extension Invitation {
  func expectAccepted() throws(Failure) {
    let cause: String
    switch state {
    case .accepted: return
    case .declined: cause = "The invitation was declined."
    case .cancelled: cause = "The invitation was cancelled."
    case .expired, .pending: cause = "Nobody answered the invitation in time."
    case .failed: cause = "The invitation has failed."
    }
    throw Failure("invitation_\(state)", cause + (error.map { " \($0)" } ?? ""))
  }
}
