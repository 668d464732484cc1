import EarshotClient
import EarshotModels

enum JoinCommand {
  private static let name = Operand(
    name: "NAME", value: .known([.nearbyGroup], placeholder: "NAME"),
    summary: "A group that 'earshot groups' lists, by its name, its ID or the start of its ID",
    joinsWords: true)
  private static let host = Option.taking(
    "host", .known([.peer], placeholder: "PEER"), "Only a group that this peer hosts")
  private static let context = Option.taking(
    "message", .text(placeholder: "TEXT"), "A few words that the host sees")
  private static let timeout = Option.taking(
    "timeout", .text(placeholder: "SECONDS"), "How long the host has to answer", byDefault: "600")
  private static let noWait = Option.flag(
    "no-wait", "Print the code, and do not wait for the answer")

  static let list = Command.client("groups", "List the groups nearby that can be joined") { cli in
    _ = try await cli.gateway.browsePeers()
    let groups = try await cli.gateway.groups.list()
    let joined = Set(try await cli.gateway.openGroups().map(\.id))
    let names = try await NameCache(cli.gateway, of: groups.map(\.host))
    try cli.show(
      list: groups, headers: ["NAME", "ID", "HOST", "MEMBERS", "JOINING", "NOTES"],
      ifEmpty: """
        No other gateway in sight lists a group. 'earshot group NAME --joining ask' makes one, and \
        'earshot sessions' lists this gateway's.
        """
    ) { group in
      let notes =
        (joined.contains(group.id) ? ["joined"] : [])
        + groupTraits(talk: group.talk, history: group.history)
      return [
        "\(group.name?.text ?? "", .bold)", "\(group.id.abbreviated)", "\(names[group.host])",
        "\(group.members)", "\(group.joining.rawValue)", "\(notes.joined(separator: ", "))",
      ]
    }
    if groups.contains(where: { !joined.contains($0.id) }) {
      cli.suggest([NextStep("join NAME", "ask to join one")])
    }
  }

  static let command = Command.client(
    "join", "Ask to join a group nearby, and wait for its host's answer",
    details: [
      "Anyone can list a group under any name. The host sees the same six-digit code, so compare "
        + "it; or give the host's full ID as --host. Ctrl-C withdraws the request.",
      "With --json it prints the session; with --no-wait, the request while that is pending.",
    ], examples: ["earshot join 7b", "earshot join Class 7b --host teacher"], operands: [name],
    options: [host, context, timeout, noWait]
  ) { cli in
    guard !cli[name].trimmed.isEmpty else { throw UsageError("NAME is empty. \(name.summary).") }
    let seconds = try cli.arguments.number(of: timeout, in: 1...86_400) ?? 600
    try await cli.gateway.keepingAppRunning {
      let search = GroupSearch(text: cli[name], host: cli.arguments.text(of: host), at: cli.gateway)
      switch try await search.run() {
      case .joined(let session): try show(session, isNew: false, for: cli)
      case .listed(let group): try await join(group, timeout: .seconds(seconds), for: cli)
      }
    }
  }

  private static func join(_ group: NearbyGroup, timeout: Duration, for cli: Invocation)
    async throws
  {
    let host = try await cli.gateway.peers.get(group.host)
    let size = group.members.counting("member")
    Console.errors.remark("\(group.title, .bold) is hosted by \(host.label), and has \(size).")
    for notice in group.notices { Console.errors.remark(notice) }
    let request: Invitation
    do {
      request = try await InterruptHandler.cancelling(onHangUp: true) {
        try await ask(host, toJoin: group, timeout: timeout, for: cli)
      }
    } catch let problem as Problem where problem.code == "already_member" {
      return try show(await cli.gateway.sessions.get(group.id), isNew: false, for: cli)
    }
    guard request.state == .pending else {
      return try show(await cli.gateway.sessions.get(group.id), isNew: true, for: cli)
    }
    try cli.show(request, as: ["Asked to join, with the code \(request.spacedCode ?? "", .bold)."])
    cli.suggest([NextStep("join \(group.id.abbreviated)", "wait for the answer")])
  }

  /// Returns the request once it has been accepted, or with `--no-wait` once it has its code.
  private static func ask(
    _ host: Peer, toJoin group: NearbyGroup, timeout: Duration, for cli: Invocation
  ) async throws -> Invitation {
    let (gateway, waits) = (cli.gateway, try !cli.arguments.isSet(noWait))
    // Cancelled midway, it could leave a request that there is no ID to withdraw by.
    let sent = try await uncancelled {
      try await gateway.groups.join(
        group.id, context: cli.arguments.text(of: context), timeout: timeout)
    }
    do {
      let request = try await gateway.invitations.withCode(sent, to: host)
      guard waits else { return request }
      let code = request.spacedCode ?? ""
      Console.errors.remark("Asked to join, with the code \(code, .bold).")
      if request.state == .pending, group.joining == .ask {
        Console.errors.remark(
          "Waiting for the host to answer in its dashboard, or with 'earshot admit'. Ctrl-C cancels."
        )
      }
      return try await gateway.invitations.waitUntilAccepted(sent.id)
    } catch {
      if !error.isGatewayDown {
        _ = try await uncancelled { try await gateway.invitations.cancelIfPending(sent.id) }
      }
      throw error
    }
  }

  private static func show(_ session: Session, isNew: Bool, for cli: Invocation) throws {
    let title: Line = "\(session.title, .bold) (\(session.id.abbreviated))"
    let verb = session.isHostedHere ? "hosts" : "is in"
    try cli.show(
      session, as: [isNew ? "Joined \(title)." : "This gateway \(verb) \(title) already."])
    cli.suggest(session.isHostedHere ? session.hostSteps : session.firstSteps)
  }
}
