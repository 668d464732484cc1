import EarshotClient

enum AcceptCommand {
  private static let wait = Option.flag("wait", "Wait for the invitation if it has not come yet")
  private static let trust = Option.flag("trust", "Trust the peer too")
  private static let only = Option.taking(
    "only", .known([.offeredName], placeholder: "NAME"),
    "Of a LocalSend device's offer, take this file or folder alone", isRepeatable: true)
  /// How many of an offer's names are listed before the question.
  private static let listedNames = 15

  static let command = Command.client(
    "accept", "Accept an invitation, or a request to join",
    details: [
      "A member of a session can send files with no further question. So a peer never met before "
        + "needs its code confirmed at the terminal or given as WHICH; or else its full ID, the "
        + "invitation's whole ID, or --yes.",
      "A LocalSend device has no code, and each of its offers is an invitation of its own.",
    ],
    examples: [
      "earshot accept", "earshot accept 482 913 --trust", "earshot accept --only IMG_0042.jpg",
    ], operands: [InvitationCommands.which], options: [wait, trust, only, FirstContact.yes]
  ) { cli in
    guard try !cli.arguments.isSet(trust) || !cli.gateway.actsAsApp else {
      throw UsageError("An app cannot trust a peer. Leave out --trust.")
    }
    try await cli.gateway.keepingAppRunning {
      let text = cli[InvitationCommands.which]
      let (invitation, isExact) = try await InvitationCommands.pending(
        text, at: cli.gateway, waiting: cli.arguments.isSet(wait))
      try await accept(invitation, named: text, isExact: isExact, for: cli)
    }
  }

  /// `text` is what named the invitation, and `isExact` whether that was its code or its whole ID.
  static func accept(
    _ invitation: Invitation, named text: String, isExact: Bool, for cli: Invocation
  )
    async throws
  {
    let peer = try await cli.gateway.peers.get(invitation.peer)
    let names = try selection(from: invitation, in: cli.arguments)
    let trusts = try cli.arguments.isSet(trust)
    guard !trusts || peer.authenticated else {
      throw Failure(
        "not_supported",
        "\(peer.name.text.quoted) cannot prove who it is, so it cannot be trusted. "
          + "Leave out --trust.")
    }
    peer.warnIfUnencrypted()
    if !isExact, try await !cli.isVerified(peer, named: text) {
      try await confirm(invitation, taking: names, from: peer, at: cli.gateway)
    } else {
      for notice in invitation.notices { Console.errors.remark(notice) }
    }
    let invitations = cli.gateway.invitations
    let accepted =
      if let names {
        try await invitations.accept(invitation.id, only: names)
      } else {
        try await invitations.accept(invitation.id)
      }
    try accepted.expectAccepted()
    if trusts { try await cli.gateway.peers.change(peer.id, PeerChange(trusted: true)) }
    guard peer.protocol == .localSend else {
      let place =
        invitation.kind == .group
        ? "the group \(invitation.groupTitle)" : "the session \(accepted.session.abbreviated)"
      let result: Line =
        invitation.request == true
        ? "Admitted \(peer.label) to \(invitation.groupTitle)."
        : "Joined \(peer.label) in \(place)."
      try cli.show(accepted, as: [result])
      return try await cli.suggestSteps(after: accepted)
    }
    let taken = names?.joined(separator: ", ") ?? invitation.subject(from: peer)
    try cli.show(
      accepted, as: ["Accepted \(taken) from \(peer.label)."] + invitation.quotation)
  }

  /// The offered names that `--only` gives; nil for all.
  private static func selection(from invitation: Invitation, in arguments: Arguments) throws
    -> [String]?
  {
    let typed = arguments.given(only).map(\.text)
    guard !typed.isEmpty else { return nil }
    guard let offered = invitation.offer?.names else {
      throw Failure("invalid_selection", "That invitation offers no files. Leave out --only.")
    }
    return try typed.map { text in
      if let name = offered.first(where: { $0 == text || $0 + "/" == text }) { return name }
      throw Failure(
        "invalid_selection",
        "The offer holds no \(text.quoted).\(suggestion(for: text, in: offered)) "
          + "'earshot invitations --full' lists its names.")
    }
  }

  private static func confirm(
    _ invitation: Invitation, taking selection: [String]?, from peer: Peer,
    at gateway: GatewayClient
  ) async throws {
    guard let prompt = Prompt() else {
      throw Failure.neverMet(peer, "Give the code that its screen shows")
    }
    let console = Console.errors
    let subject = invitation.subject(from: peer)
    guard peer.protocol == .localSend else {
      let wish =
        invitation.request == true
        ? "asks to join \(invitation.groupTitle)" : "invites this gateway into \(subject)"
      console.remark("\(peer.label) \(wish).")
      for line in invitation.quotation + invitation.notices { console.remark(line) }
      console.remark("\("Members can send messages and files with no further question.", .dim)")
      return try await FirstContact.confirm(invitation, at: prompt, of: gateway)
    }
    console.remark("\(peer.label) offers \(subject)\(selection == nil ? ":" : ", among them:")")
    let names = selection ?? invitation.offer?.names ?? []
    for name in names.prefix(listedNames) { console.remark("  \(name)") }
    if names.count > listedNames { console.remark("  and \(names.count - listedNames) more") }
    for line in invitation.quotation { console.remark(line) }
    try await FirstContact.confirm(
      invitation, asking: "Accept?", at: prompt, of: gateway,
      else: Failure("not_confirmed", "The offer still waits. 'earshot decline' turns it down."))
  }
}
