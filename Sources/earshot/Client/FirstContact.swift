import EarshotClient
import EarshotModels

/// The check before first contact with a key, since anyone can call themselves `laptop`.
enum FirstContact {
  static let rule =
    "Anyone can take any name. So a peer that is not trusted, and has never shared a session with "
    + "this gateway, needs its six-digit code confirmed at the terminal, its full ID, or --yes."

  static let yes = Option.flag("yes", letter: "y", "Do not ask to confirm a peer never met before")

  /// Asks whether the other screen shows the invitation's code, and throws unless it does.
  static func confirm(_ invitation: Invitation, at prompt: Prompt, of gateway: GatewayClient)
    async throws
  {
    guard let code = invitation.spacedCode else { throw unconfirmed }
    try await confirm(
      invitation, asking: "Does the other screen show \(code, .bold)?", at: prompt, of: gateway,
      else: unconfirmed)
  }

  /// Throws `refusal` unless the answer is yes. The prompt is abandoned if the invitation is
  /// declined, cancelled or expires meanwhile.
  static func confirm(
    _ invitation: Invitation, asking question: Line, at prompt: Prompt, of gateway: GatewayClient,
    else refusal: Failure
  ) async throws {
    // A task returns true if it has the user's yes. The peer's acceptance does not end the prompt.
    try await withThrowingTaskGroup { group in
      group.addTask {
        guard try await prompt.confirm(question) else { throw refusal }
        return true
      }
      group.addTask {
        _ = try await gateway.invitations.waitUntilAccepted(invitation.id)
        return false
      }
      while try await group.next() == false {}
      group.cancelAll()
    }
  }

  /// Asks whether a LocalSend device is the one that is meant. It has no code to compare.
  static func confirm(device: Peer, at prompt: Prompt) async throws {
    let model = device.info.pairs["model"].map { ", \($0)," } ?? ""
    Console.errors.remark("\(device.label)\(model) is a LocalSend device never met before.")
    guard try await prompt.confirm("Is it the one that you mean?") else {
      throw Failure("not_confirmed", "The device was not confirmed, so nothing was sent.")
    }
  }

  static let unconfirmed = Failure(
    "code_not_confirmed",
    "The code was not confirmed, so nothing was sent. If the codes differ, that is someone else.")
}

extension Peer {
  func isMet(in sessions: [Session]) -> Bool {
    trusted || sessions.contains { $0.members.contains { $0.id == id } }
  }
}

extension Invocation {
  /// True if `--yes` was given, `text` is the peer's full ID, or the peer has been met before.
  func isVerified(_ peer: Peer, named text: String) async throws -> Bool {
    if try arguments.isSet(FirstContact.yes) || PeerID(typed: text) == peer.id {
      return true
    }
    return peer.isMet(in: try await gateway.sessions.list())
  }
}

extension Failure {
  /// `otherWay` is one more thing that the user can do, such as "Run this at a terminal".
  static func neverMet(_ peer: Peer, _ otherWay: String) -> Failure {
    guard peer.protocol == .earshot else {
      let step =
        peer.protocol == .localSend ? "Accept or invite it at a terminal to confirm it" : otherWay
      return Failure(
        "peer_never_met",
        "\(peer.name.text.quoted) is a device never met before, and anyone can take that name. "
          + "\(step), or add --yes, or name it by its full ID: \(peer.id)")
    }
    return Failure(
      "peer_never_met",
      "\(peer.name.text.quoted) has a key never met before, and anyone can take that name. "
        + "\(otherWay), or add --yes, or name it by its full ID once you have checked that against "
        + "its 'earshot status': \(peer.id)")
  }
}
