import EarshotClient

enum InvitationCommands {
  static let all = [invite, list, accept, decline]

  private static let group = Option.taking(
    "into", .known([.group], placeholder: "GROUP"), "Invite into this group", standard: "a pair")
  private static let context = Option.taking(
    "message", .text(placeholder: "TEXT"), "A few words that the invitation shows")
  private static let timeout = Option.taking(
    "timeout", .text(placeholder: "SECONDS"), "How long the peer has to answer", standard: "120")
  private static let noWait = Option.flag(
    "no-wait", "Print the code, and do not wait for the answer")
  private static let settled = Option.flag("all", letter: "a", "List the answered ones too")
  private static let wait = Option.flag("wait", "Wait for the invitation if it has not come yet")
  private static let trust = Option.flag("trust", "Trust the peer too")
  private static let block = Option.flag("block", "Block the peer too")
  private static let which = Operand(
    name: "WHICH", value: .known([.invitation], placeholder: "WHICH"),
    summary: "The invitation's code or ID, or its sender. Not needed if only one is pending",
    isRequired: false)

  private static let invite = Command.driving(
    "invite", "Invite a peer into a pair or a group, and wait for its answer",
    details: [Acquaintance.rule],
    examples: ["earshot invite laptop", "earshot invite laptop --into team"],
    operands: [PeerCommands.peer], options: [group, context, timeout, noWait, Acquaintance.yes]
  ) { call in
    let seconds = try call.arguments.number(of: timeout, in: 1...86_400)
    let text = call[PeerCommands.peer]
    let peer = try await call.gateway.peers.look(for: text)
    var introduction = try await Introduction(to: peer, named: text, by: call)
    introduction.context = call.arguments.text(of: context)
    if let seconds { introduction.timeout = .seconds(seconds) }
    if let name = call.arguments.text(of: group) {
      introduction.group = try await openGroup(named: name, at: call.gateway).id
    }
    let invitation =
      try await call.arguments.isSet(noWait) ? introduction.begin() : introduction.make()
    let result: Line =
      invitation.state == .accepted
      ? "\(peer.label) is in the session \(invitation.session.abbreviated)."
      : "Invited \(peer.label) with the code \(invitation.spacedCode ?? "", .bold)."
    try call.show(invitation, as: [result])
  }

  private static let list = Command.driving(
    "invitations", "List the pending invitations, with their codes", options: [settled]
  ) { call in
    let invitations = try await call.gateway.invitations.list(
      state: call.arguments.isSet(settled) ? nil : .pending)
    let names = try await Names(call.gateway, of: invitations.map(\.peer))
    try call.show(
      list: invitations, heads: ["ID", "PEER", "CODE", "STATE", "INTO", "MESSAGE"],
      ifEmpty: "No invitations are pending."
    ) {
      [
        "\($0.id.abbreviated)", "\($0.direction.preposition) \(names[$0.peer], .bold)",
        "\($0.spacedCode ?? "")", Line(state: $0.state), "\($0.offer)",
        Line("\($0.context ?? "")").cut(to: 60),
      ]
    }
  }

  private static let accept = Command.driving(
    "accept", "Accept an invitation",
    details: [
      "A member of a session can send files with no further question. So a peer never met before "
        + "needs its code confirmed at the terminal or given as WHICH; or else its full ID, the "
        + "invitation's whole ID, or --yes."
    ], examples: ["earshot accept", "earshot accept 482913 --trust"], operands: [which],
    options: [wait, trust, Acquaintance.yes]
  ) { call in
    let (invitation, isExact) = try await pending(call, waiting: call.arguments.isSet(wait))
    let peer = try await call.gateway.peers.get(invitation.peer)
    if !isExact, try await !call.isSure(of: peer, named: call[which]) {
      guard let prompt = Prompt() else {
        throw Failure.neverMet(peer, "Give the code that its screen shows")
      }
      Console.errors.remark("\(peer.label) invites this gateway into \(invitation.offer).")
      for line in invitation.context?.displayLines ?? [] { Console.errors.remark("  > \(line)") }
      Console.errors.remark(
        "\("Members can send messages and files with no further question.", .dim)")
      try await Acquaintance.confirm(invitation, at: prompt, of: call.gateway)
    }
    let accepted = try await call.gateway.invitations.accept(invitation.id)
    try accepted.expectAccepted()
    if try call.arguments.isSet(trust) {
      try await call.gateway.peers.change(peer.id, PeerChange(trusted: true))
    }
    try call.show(
      accepted, as: ["Joined \(peer.label) in the session \(accepted.session.abbreviated)."])
  }

  private static let decline = Command.driving(
    "decline", "Decline an invitation", operands: [which], options: [block]
  ) { call in
    let invitation = try await pending(call, waiting: false).invitation
    let peer = try await call.gateway.peers.get(invitation.peer)
    let blocks = try call.arguments.isSet(block)
    let invitations = call.gateway.invitations
    try await call.show(
      blocks ? invitations.block(invitation.id) : invitations.decline(invitation.id),
      as: ["Declined \(blocks ? "and blocked " : "")\(peer.label)."])
  }

  private static func openGroup(named text: String, at gateway: GatewayClient) async throws
    -> Session
  {
    let groups = try await gateway.sessions.list().filter { $0.kind == .group && $0.state == .open }
    let matches = groups.filter { $0.id.answers(to: text) || $0.isCalled(text) }
    guard let group = try matches.single(matching: text) else {
      let hint = suggestion(for: text, in: groups.map(\.title))
      throw Failure(
        "unknown_session", "There is no group \(text.quoted).\(hint) 'earshot group' makes one.")
    }
    return group
  }

  /// The incoming invitation that is meant. It is exact if it was named by its code or its whole ID.
  private static func pending(_ call: Invocation, waiting: Bool) async throws -> (
    invitation: Invitation, isExact: Bool
  ) {
    let text = call[which]
    let digits = text.filter { $0 != " " && $0 != "-" }
    let isCode = digits.count == 6 && digits.allSatisfy(\.isNumber)
    var arrivals =
      waiting ? try await call.gateway.events([.invitationReceived]).makeAsyncIterator() : nil
    repeat {
      let incoming = try await call.gateway.invitations.list(state: .pending)
        .filter { $0.direction == .incoming }
      let exact = incoming.filter { isCode ? $0.code == digits : $0.id.rawValue == text }
      if let invitation = try exact.single(matching: text) { return (invitation, true) }
      // The sender chooses its name and the invitation's ID, so a wrong code must match neither.
      let sender = isCode || text.isEmpty ? nil : try await call.gateway.peers.find(text)
      let matches = incoming.filter {
        text.isEmpty || !isCode && ($0.peer == sender?.id || $0.id.answers(to: text))
      }
      guard matches.count < 2 else {
        throw Failure(
          "ambiguous",
          "\(matches.count) invitations are pending. Give the code of one: "
            + "'earshot invitations' lists them.")
      }
      if let invitation = matches.first { return (invitation, false) }
    } while try await arrivals?.next(isolation: #isolation) != nil
    throw Failure(
      "unknown_invitation",
      text.isEmpty
        ? "No invitation is pending."
        : "No pending invitation has the code, ID or sender \(text.quoted).")
  }
}

extension Invitation {
  /// What it invites into.
  fileprivate var offer: String {
    guard kind == .group else { return "a pair" }
    let name = sessionName.map { "the group \($0.text.quoted)" } ?? "a group"
    return "\(name) with \(members.map(\.name.text).joined(separator: ", "))"
  }
}
