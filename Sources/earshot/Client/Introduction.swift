import EarshotClient
import EarshotIO

/// Invites a peer and waits for its answer. What is not confirmed, or is interrupted, is taken back.
struct Introduction: Sendable {
  var group: SessionID?
  var context: String?
  /// People need time to walk to the other computer.
  var timeout = Duration.seconds(120)

  private let peer: Peer
  private let gateway: GatewayClient
  /// Nil if there is no need to confirm the code.
  private let prompt: Prompt?

  init(to peer: Peer, named text: String, by invocation: Invocation) async throws {
    self.peer = peer
    gateway = invocation.gateway
    let isSure = try await invocation.isSure(of: peer, named: text)
    prompt = isSure ? nil : Prompt()
    guard isSure || prompt != nil else {
      throw Failure.neverMet(peer, "Run this at a terminal to compare the code")
    }
  }

  /// Sends the invitation, and returns it once it has its code.
  func begin() async throws -> Invitation {
    guard prompt == nil else { throw Failure.neverMet(peer, "Wait for the answer") }
    return try await withCode(send())
  }

  /// Returns the invitation once it has been accepted.
  func make() async throws -> Invitation {
    try await Interruption.cancelling(onHangUp: true) {
      if let theirs = try await crossingInvitation() { return try await accept(theirs) }
      let sent = try await uncancelled { try await send() }
      guard sent.state != .accepted else { return sent }
      var isConfirmed = prompt == nil
      do {
        let invitation = try await withCode(sent)
        if invitation.state == .pending || prompt != nil { announce(invitation) }
        if let prompt { try await Acquaintance.confirm(invitation, at: prompt, of: gateway) }
        isConfirmed = true
        let outcome = try await gateway.invitations.outcome(of: sent.id)
        try outcome.expectAccepted()
        return outcome
      } catch {
        if !error.isGatewayAway {
          try await uncancelled { [isConfirmed] in try await takeBack(sent.id, isConfirmed) }
        }
        throw error
      }
    }
  }

  private func send() async throws -> Invitation {
    try await gateway.invitations.send(to: peer.id, into: group, context: context, timeout: timeout)
  }

  /// If the peer has invited this gateway already, a second invitation would show a second code.
  private func crossingInvitation() async throws -> Invitation? {
    guard group == nil else { return nil }
    return try await gateway.invitations.list(state: .pending).last {
      $0.direction == .incoming && $0.kind == .pair && $0.peer == peer.id
    }
  }

  private func accept(_ invitation: Invitation) async throws -> Invitation {
    if let prompt {
      Console.errors.remark("\(peer.label) has invited this gateway.")
      try await Acquaintance.confirm(invitation, at: prompt, of: gateway)
    }
    return try await gateway.invitations.accept(invitation.id)
  }

  /// The code is made once there is a link.
  private func withCode(_ sent: Invitation) async throws -> Invitation {
    var invitation = sent
    var looks = 0
    while invitation.state == .pending, invitation.code == nil {
      looks += 1
      if looks == 20 { Console.errors.remark("Trying to reach \(peer.label)…") }
      await pause(for: .milliseconds(min(10 * looks, 250)))
      invitation = try await gateway.invitations.get(sent.id)
    }
    if invitation.state != .pending { try invitation.expectAccepted() }
    return invitation
  }

  private func announce(_ invitation: Invitation) {
    let code = invitation.spacedCode ?? ""
    Console.errors.remark("Invited \(peer.label) with the code \(code, .bold).")
    let step = invitation.state == .pending ? "It can answer" : "It has accepted. The code is"
    let command = invitation.state == .pending ? "accept" : "invitations --all"
    Console.errors.remark("\("\(step) in its dashboard, or with 'earshot \(command)'.", .dim)")
  }

  /// An impostor accepts at once. Its pair must go, or next time its key would count as met.
  private func takeBack(_ id: InvitationID, _ isConfirmed: Bool) async throws {
    do {
      try await gateway.invitations.cancel(id)
    } catch {
      guard error is Problem else { throw error }
    }
    let invitation = try await gateway.invitations.get(id)
    guard invitation.state == .accepted, !isConfirmed else { return }
    guard invitation.kind == .group else {
      return try await gateway.sessions.erase(invitation.session)
    }
    Console.errors.remark(
      "\(peer.label) has joined the group already. Block it, and tell the members or make a new group."
    )
  }
}
