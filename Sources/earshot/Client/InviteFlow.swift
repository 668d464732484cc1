import EarshotClient
import EarshotSystem

/// Invites a peer and waits for its answer. A signal or an unconfirmed code withdraws the
/// invitation.
struct InviteFlow: Sendable {
  var group: SessionID?
  var context: String?
  /// People need time to walk to the other computer.
  var timeout = Duration.seconds(120)

  let peer: Peer
  let gateway: GatewayClient
  /// Nil if there is no need to confirm the code.
  let prompt: Prompt?

  init(to peer: Peer, named text: String, by invocation: Invocation) async throws {
    self.peer = peer
    gateway = invocation.gateway
    let isVerified = try await invocation.isVerified(peer, named: text)
    prompt = isVerified ? nil : Prompt()
    guard isVerified || prompt != nil else {
      throw Failure.neverMet(peer, "Run this at a terminal to compare the code")
    }
  }

  /// Sends the invitation, and returns it once it has its code.
  func start() async throws -> Invitation {
    guard peer.protocol != .localSend else { return try await openPairWithDevice() }
    guard prompt == nil else { throw Failure.neverMet(peer, "Wait for the answer") }
    return try await gateway.invitations.withCode(send(), to: peer)
  }

  /// Returns the invitation once it has been accepted.
  func run() async throws -> Invitation {
    guard peer.protocol != .localSend else { return try await openPairWithDevice() }
    try await Absences(of: peer, at: gateway).noteNamesakes()
    return try await attempt()
  }

  /// Like `run`, but invites a peer that is away again when it comes into sight, and at least
  /// once a minute in case it is hidden.
  func runOnceReachable() async throws -> Invitation {
    guard peer.protocol != .localSend else { return try await openPairWithDevice() }
    var watch: Task<Void, any Error>?
    defer { watch?.cancel() }
    var backoff = Backoff(.seconds(2) ... .seconds(60))
    while true {
      if !peer.isPresent { watch = watch ?? Absences(of: peer, at: gateway).announce() }
      do {
        return try await attempt(announcesDelay: watch == nil)
      } catch let failure as Failure where failure.code == Invitation.peerAway {
        if watch == nil { Console.errors.remark("\(failure.detail)") }
        watch = watch ?? Absences(of: peer, at: gateway).announce()
      }
      try await waitForReturn(until: .now + backoff.next())
    }
  }

  /// A pair with a LocalSend device opens at once, even while the device is away. An offer that the
  /// device has pending stays so, since accepting it would take its files.
  private func openPairWithDevice() async throws -> Invitation {
    if let prompt, group == nil { try await FirstContact.confirm(device: peer, at: prompt) }
    return try await send()
  }

  /// A peer that has just fallen asleep still counts as in sight, so only a change ends the wait.
  private func waitForReturn(until deadline: Instant) async throws {
    var wasPresent = true
    while .now < deadline {
      let isPresent = try await gateway.peers.get(peer.id).isPresent
      if isPresent, !wasPresent { return }
      wasPresent = isPresent
      try await Task.sleep(for: .milliseconds(500))
    }
  }

  private func attempt(announcesDelay: Bool = true) async throws -> Invitation {
    try await InterruptHandler.cancelling(onHangUp: true) {
      if let theirs = try await pendingInvitationFromPeer() { return try await accept(theirs) }
      let sent = try await uncancelled { try await send() }
      guard sent.state != .accepted else { return sent }
      var isConfirmed = prompt == nil
      do {
        let invitation = try await gateway.invitations.withCode(
          sent, to: peer, announcesDelay: announcesDelay)
        if invitation.state == .pending || prompt != nil { announce(invitation) }
        if let prompt { try await FirstContact.confirm(invitation, at: prompt, of: gateway) }
        isConfirmed = true
        return try await gateway.invitations.waitUntilAccepted(sent.id)
      } catch {
        if !error.isGatewayDown {
          try await uncancelled { [isConfirmed] in
            try await withdraw(sent.id, isConfirmed: isConfirmed)
          }
        }
        throw error
      }
    }
  }

  func send() async throws -> Invitation {
    try await gateway.invitations.send(to: peer.id, into: group, context: context, timeout: timeout)
  }

  /// If the peer has invited this gateway already, a second invitation would show a second code.
  private func pendingInvitationFromPeer() async throws -> Invitation? {
    guard group == nil else { return nil }
    return try await gateway.invitations.list(state: .pending).last {
      $0.direction == .incoming && $0.kind == .pair && $0.peer == peer.id
    }
  }

  private func accept(_ invitation: Invitation) async throws -> Invitation {
    if let prompt {
      Console.errors.remark("\(peer.label) has invited this gateway.")
      try await FirstContact.confirm(invitation, at: prompt, of: gateway)
    }
    return try await gateway.invitations.accept(invitation.id)
  }

  private func announce(_ invitation: Invitation) {
    let code = invitation.spacedCode ?? ""
    Console.errors.remark("Invited \(peer.label) with the code \(code, .bold).")
    let step = invitation.state == .pending ? "It can answer" : "It has accepted. The code is"
    let command = invitation.state == .pending ? "accept" : "invitations --all"
    Console.errors.remark("\("\(step) in its dashboard, or with 'earshot \(command)'.", .dim)")
  }

  /// Also erases an unconfirmed pair, or an impostor that accepted would count as met next time.
  func withdraw(_ id: InvitationID, isConfirmed: Bool) async throws {
    let invitation = try await gateway.invitations.cancelIfPending(id)
    guard invitation.state == .accepted, !isConfirmed else { return }
    guard invitation.kind == .group else {
      return try await gateway.sessions.erase(invitation.session)
    }
    guard invitation.host == nil else {
      try await gateway.sessions.remove(peer.id, from: invitation.session)
      return Console.errors.remark("\(peer.label) had joined the group already, and is removed.")
    }
    Console.errors.remark(
      "\(peer.label) has joined the group already. Block it, and tell the members or make a new group."
    )
  }
}
