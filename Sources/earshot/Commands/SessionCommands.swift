import EarshotClient
import EarshotModels

enum SessionCommands {
  static let all = [list, leave]

  private static let ended = Option.flag("all", letter: "a", "List the ended ones too")
  private static let erase = Option.flag("erase", "Erase its history too")
  private static let yes = Option.flag(
    "yes", letter: "y", "Do not ask before ending a group that this gateway hosts")

  private static let list = Command.client(
    "sessions", "List the open pairs and groups", options: [ended]
  ) { cli in
    let showsEnded = try cli.arguments.isSet(ended)
    let sessions = try await cli.gateway.sessions.list().filter { showsEnded || $0.state == .open }
    let names = try await NameCache(
      cli.gateway, of: sessions.compactMap(\.host) + sessions.flatMap(\.members).flatMap(\.via))
    try cli.show(
      list: sessions, headers: ["ID", "KIND", "NAME", "STATE", "MEMBERS", "NOTES"],
      ifEmpty: "No sessions are open. 'earshot invite' or 'earshot join' begins one."
    ) { session in
      let host = session.host.map {
        session.isHostedHere ? "hosted here" : "hosted by \(names[$0])"
      }
      let traits =
        [host].compactMap(\.self) + groupTraits(talk: session.talk, history: session.history)
      return [
        "\(session.id.abbreviated)", "\(session.kind.rawValue)",
        "\(session.name?.text ?? "", .bold)", Line(state: session.state),
        "\(members(of: session, naming: names))",
        "\(session.ending(naming: names) ?? traits.joined(separator: ", "))",
      ]
    }
    if let group = sessions.last(where: { $0.state == .open && $0.members.count > 1 }) {
      cli.suggest([
        NextStep("members \(group.shellArgument)", "see all members, and who reaches whom")
      ])
    }
  }

  private static let leave = Command.client(
    "leave", "End a pair, or leave a group",
    details: ["When its host leaves a group, it ends for all. That is confirmed, or needs --yes."],
    examples: ["earshot leave team --erase"], operands: [Destination.operand],
    options: [erase, yes]
  ) { cli in
    let session = try await cli.existingSession()
    if session.isHostedHere, !session.members.isEmpty, try !cli.arguments.isSet(yes) {
      try await confirmEnding(session)
    }
    let left = session.state == .open ? try await cli.gateway.sessions.leave(session.id) : session
    let erases = try cli.arguments.isSet(erase)
    if erases { try await cli.gateway.sessions.erase(session.id) }
    let what =
      session.kind == .pair
      ? "The pair with" : session.isHostedHere ? "The group" : "This gateway's stay in"
    let history = erases ? "erased" : "kept"
    try cli.show(
      left, as: ["\(what) \(session.title, .bold) has ended. Its history is \(history)."])
  }

  private static func members(of session: Session, naming names: NameCache) -> String {
    let addressed = Set(session.state == .open ? session.audience.map(\.id) : [])
    return session.members.map { member in
      let route = member.via.isEmpty ? nil : routeName(member.route, via: member.via, naming: names)
      let isAway = member.state != .connected && addressed.contains(member.id)
      return member.name.text + ((isAway ? "away" : route).map { " (\($0))" } ?? "")
    }.listed(atMost: 6)
  }

  private static func confirmEnding(_ group: Session) async throws {
    let warning =
      "This gateway hosts \(group.title.quoted), so leaving ends it for everyone, for good. "
      + "It has \(group.members.count.counting("other member"))."
    try await Prompt.requireConfirmation(
      of: warning, asking: "End the group?",
      ifRefused: "The group goes on. It also lasts while this gateway is off.")
  }
}
