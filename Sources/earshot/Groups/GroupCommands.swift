import EarshotClient
import EarshotModels

/// Making a group, and what its host can change.
enum GroupCommands {
  static let all = [
    make, JoinCommand.list, JoinCommand.command, AdmitCommand.command, MembersCommand.command,
    rules, remove,
  ]

  static let group = Operand(
    name: "GROUP", value: .known([.group], placeholder: "GROUP"),
    summary: "The group's name or ID. Not needed if only one is open", isRequired: false,
    joinsWords: true)
  private static let name = Operand(name: "NAME", summary: "What the group is called")
  private static let member = Operand(
    name: "MEMBER", value: .known([.peer], placeholder: "MEMBER"),
    summary: "A member's name, its ID or the start of its ID", joinsWords: true)
  private static let hosted = Option.flag("hosted", "Only this gateway admits and removes members")
  private static let joining = Option.taking(
    "joining", .choice(of: Session.Joining.self),
    "Invite each member; or list the group nearby, and answer each request or let everyone in")
  private static let talk = Option.taking(
    "talk", .choice(of: Session.Talk.self), "Whether members can address all, or only the host")
  private static let history = Option.taking(
    "history", .choice(of: Session.History.self),
    "With shared, a member gets all that was ever said to everyone, from whoever has it",
    byDefault: "own")
  private static let from = Option.taking(
    "from", .known([.group], placeholder: "GROUP"), "The group, if the member is in several")

  private static let make = Command.client(
    "group", "Make a group: an ordinary one, or one that this gateway hosts",
    details: [
      "Into an ordinary group any member may invite. With --hosted, --joining or --talk this "
        + "gateway is the host: it alone admits and removes members, what they send it lands in a "
        + "folder for each, and the group ends when it leaves.",
      "Members that cannot reach each other talk through the others, in every kind of group.",
    ],
    examples: [
      "earshot group team", "earshot group 7b --joining ask --talk host    # a class",
      "earshot group survey --history shared         # in the field",
    ], operands: [name], options: [hosted, joining, talk, history]
  ) { cli in
    let change = try change(in: cli.arguments)
    let isHosted = try cli.arguments.boolean(of: hosted) ?? (change != SessionChange())
    if isHosted { try await refuseNamesake(of: cli[name], at: cli.gateway) }
    // A 0.2.0 gateway refuses these fields, so they are left out for an ordinary group.
    let group = try await cli.gateway.sessions.createGroup(
      NewGroup(
        name: cli[name], hosted: isHosted ? true : nil, joining: change.joining, talk: change.talk,
        history: cli.arguments.choice(of: history) == Session.History.shared ? .shared : nil))
    let made: Line = "Made the group \(group.title, .bold) (\(group.id.abbreviated))."
    let details = isHosted ? try await describe(group, at: cli.gateway) : group.notices
    try cli.show(group, as: [made] + details)
    cli.suggest(steps(toFill: group))
  }

  private static let rules = Command.client(
    "rules", "Show a group's rules, or change them as its host",
    examples: [
      "earshot rules 7b --joining invited    # no more requests", "earshot rules --talk all",
    ],
    operands: [group], options: [joining, talk]
  ) { cli in
    let change = try change(in: cli.arguments)
    var session = try await cli.gateway.openGroup(named: cli[group])
    if change != SessionChange() {
      session = try await cli.gateway.sessions.change(session.id, change)
    }
    try cli.show(session, as: await describe(session, at: cli.gateway))
    if change.joining != nil { cli.suggest(steps(toFill: session)) }
  }

  private static let remove = Command.client(
    "remove", "Remove a member from a group that this gateway hosts",
    details: ["It cannot come back unless it is invited, or its request is admitted."],
    examples: ["earshot remove ada", "earshot remove ada --from 7b"], operands: [member],
    options: [from]
  ) { cli in
    let (group, member) = try await removeMember(named: cli[member], in: cli)
    try cli.show(
      await cli.gateway.sessions.get(group.id),
      as: ["Removed \(member.name, .bold) (\(member.id.short)) from \(group.title, .bold)."])
    cli.suggest([
      NextStep("invite \(member.id.short) --into \(group.shellArgument)", "let it back in")
    ])
  }

  private static func change(in arguments: Arguments) throws -> SessionChange {
    try SessionChange(joining: arguments.choice(of: joining), talk: arguments.choice(of: talk))
  }

  /// Members could not tell two groups of one name and one host apart.
  private static func refuseNamesake(of name: String, at gateway: GatewayClient) async throws {
    let groups = try await gateway.openGroups()
    guard let namesake = groups.first(where: { $0.isHostedHere && $0.isCalled(name) }) else {
      return
    }
    throw Failure(
      "group_exists",
      "This gateway hosts \(namesake.title.quoted) already. 'earshot admit' lets people in, "
        + "'earshot rules' changes it, and 'earshot leave' ends it.")
  }

  private static func describe(_ group: Session, at gateway: GatewayClient) async throws -> [Line] {
    let hostMember = group.members.first { $0.id == group.host }
    let host = group.host == nil ? "none: any member may invite" : hostMember?.name.text
    let joining: Line? = group.joining.map { joining in
      switch joining {
      case .invited: "invited: the host invites each member"
      case .ask: "ask: it is listed nearby, and the host answers each request"
      case .open: "open: it is listed nearby, and \("anyone who asks is let in", .yellow)"
      }
    }
    let talk: Line? = group.talk.map {
      $0 == .host
        ? "host: members can address only the host" : "all: members can address each other"
    }
    let history: Line =
      group.history == .shared
      ? "shared: those who join later also get what is said to everyone"
      : "own: a member gets only what is sent to it"
    let own = try await gateway.settings()
    let files: Line? = group.isHostedHere && !own.isOfApp ? "\(own.downloads)/MEMBER/" : nil
    let isHidden = group.isHostedHere && group.joining != .invited && !own.advertising
    let warning: Line? =
      isHidden ? "\("Nobody sees it", .yellow) until: earshot settings --advertising on" : nil
    return TextTable.keyValues([
      ("host", "\(host ?? "this gateway")"), ("joining", joining), ("", warning), ("talk", talk),
      ("history", history), ("hand-ins", files),
    ])
  }

  /// How to get members into the group.
  private static func steps(toFill group: Session) -> [NextStep] {
    let name = group.shellArgument
    let invite = NextStep("invite PEER... --into \(name)", "invite some of 'earshot peers'")
    let join = NextStep("join \(name)", "on each of the other computers")
    return switch group.joining {
    case nil:
      [invite, NextStep("group NAME --joining ask", "instead, for one that people ask to join")]
    case .invited: [invite, NextStep("rules \(name) --joining ask", "let people ask to join")]
    case .ask: [join, NextStep("admit", "here: answer their requests")]
    case .open:
      [
        join, NextStep("members \(name)", "see who is in"),
        NextStep("send \(name) FILE", "hand out"),
      ]
    }
  }

  private static func removeMember(named text: String, in cli: Invocation) async throws -> (
    Session, member: (id: PeerID, name: DisplayName)
  ) {
    let groups: [Session]
    if let name = cli.arguments.text(of: from) {
      groups = [try await cli.gateway.openGroup(named: name)]
    } else {
      groups = try await cli.gateway.openGroups().filter(\.isHostedHere)
    }
    guard !groups.isEmpty else {
      throw Failure(
        "not_hosted",
        "Only a group's host can remove a member, and this gateway hosts none. 'earshot block PEER' "
          + "shuts a peer out here, and 'earshot forget PEER' drops one.")
    }
    let holding = groups.filter { !$0.members(answeringTo: text).isEmpty }
    guard holding.count < 2 else {
      throw Failure(
        "ambiguous",
        "\(text.quoted) is in \(holding.map(\.title.quoted).listed()). Name one with --from.")
    }
    if let group = holding.first,
      let member = try group.members(answeringTo: text).single(matching: text)
    {
      try await cli.gateway.sessions.remove(member.id, from: group.id)
      return (group, (member.id, member.name))
    }
    // One who has just left is not listed, but the gateway can still remove it.
    if groups.count == 1, let peer = try await cli.gateway.peers.find(text) {
      do {
        try await cli.gateway.sessions.remove(peer.id, from: groups[0].id)
        return (groups[0], (peer.id, peer.name))
      } catch {
        guard (error as? Problem)?.status == 404 else { throw error }
      }
    }
    let hint = suggestion(for: text, in: groups.flatMap(\.members).map(\.name.text))
    throw Failure(
      "unknown_member", "No member answers to \(text.quoted).\(hint) 'earshot members' lists them.")
  }
}
