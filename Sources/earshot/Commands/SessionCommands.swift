import EarshotClient

enum SessionCommands {
  static let all = [list, group, leave]

  private static let ended = Option.flag("all", letter: "a", "List the ended ones too")
  private static let erase = Option.flag("erase", "Erase its history too")
  private static let name = Operand(name: "NAME", summary: "What the group is called")

  private static let list = Command.driving(
    "sessions", "List the open pairs and groups", options: [ended]
  ) { call in
    let showsEnded = try call.arguments.isSet(ended)
    try call.show(
      list: await call.gateway.sessions.list().filter { showsEnded || $0.state == .open },
      heads: ["ID", "KIND", "NAME", "STATE", "MEMBERS"],
      ifEmpty: "No sessions are open. 'earshot invite' begins one."
    ) { session in
      let members = session.members.map {
        $0.name.text + (session.state == .open && $0.state != .connected ? " (away)" : "")
      }
      return [
        "\(session.id.abbreviated)", "\(session.kind.rawValue)",
        "\(session.name?.text ?? "", .bold)",
        Line(state: session.state), "\(members.joined(separator: ", "))",
      ]
    }
  }

  private static let group = Command.driving(
    "group", "Make a group to invite peers into",
    examples: ["earshot group team", "earshot invite laptop --into team"], operands: [name]
  ) { call in
    let group = try await call.gateway.sessions.createGroup(named: call[name])
    try call.show(group, as: ["Made the group \(group.title, .bold) (\(group.id.abbreviated))."])
  }

  private static let leave = Command.driving(
    "leave", "End a pair, or leave a group", operands: [Destination.operand], options: [erase]
  ) { call in
    let session = try await call.existingSession()
    let left = session.state == .open ? try await call.gateway.sessions.leave(session.id) : session
    let erases = try call.arguments.isSet(erase)
    if erases { try await call.gateway.sessions.erase(session.id) }
    let what = session.kind == .pair ? "The pair with" : "This gateway's stay in"
    let history = erases ? "erased" : "kept"
    try call.show(
      left, as: ["\(what) \(session.title, .bold) has ended. Its history is \(history)."])
  }
}
