import EarshotClient
import EarshotModels

/// Reading, searching and trimming this gateway's history.
enum HistoryCommands {
  static let all = [history, search, clear, keep]

  private static let part = Option.taking(
    "search", .text(placeholder: "TEXT"), "Show only messages that hold this")
  private static let limit = Option.taking(
    "limit", .text(placeholder: "N"), "How many of the latest to show", byDefault: "50")
  private static let words = Operand(
    name: "TEXT", summary: "What to look for, in any case", joinsWords: true)
  private static let yes = Option.flag("yes", letter: "y", "Do not ask first")
  private static let time = Operand(
    name: "TIME",
    summary: "Such as 90m, 12h, 30d, 4w or 1y; or forever. Without it, the time is shown",
    isRequired: false, joinsWords: true)

  private static let history = Command.client(
    "history", "Show or search a session's messages",
    examples: ["earshot history laptop --search invoice"], operands: [Destination.operand],
    options: [part, limit]
  ) { cli in
    let latest = try latest(askedOf: cli)
    let session = try await cli.existingSession()
    let page = try await cli.gateway.messages.list(
      in: session.id, matching: cli.arguments.text(of: part), page: latest)
    let names = try await NameCache(
      cli.gateway, of: page.items.flatMap(\.parties) + [session.host].compactMap(\.self))
    try cli.show(page, as: page.items.flatMap { $0.lines(naming: names) })
    if let ending = session.ending(naming: names), !cli.wantsJSON {
      Console.errors.remark("\(ending)")
    }
  }

  /// What `search --json` prints.
  private struct Findings: Encodable {
    let messages: Page<Message>
    let transfers: Page<Transfer>
  }

  private static let search = Command.client(
    "search", "Search all sessions' messages, and the names of transfers",
    examples: ["earshot search invoice 2041"], operands: [words], options: [limit]
  ) { cli in
    let (text, latest) = (cli[words], try latest(askedOf: cli))
    let found = try await Findings(
      messages: cli.gateway.messages.search(text, page: latest),
      transfers: cli.gateway.transfers.search(text, page: latest))
    let (messages, transfers) = (found.messages.items, found.transfers.items)
    let names = try await NameCache(
      cli.gateway, of: messages.flatMap(\.parties) + transfers.map(\.peer))
    var lines: [Line] = []
    for session in try await cli.gateway.sessions.list() {
      let said = messages.filter { $0.session == session.id }.flatMap { $0.lines(naming: names) }
      let sent: [Line] = transfers.filter { $0.session == session.id }.map {
        "\($0.createdAt.asClockTime, .dim) \($0.displayName, .bold) \($0.direction.preposition) \(names[$0.peer]), \(Line(state: $0.state)) \($0.path ?? "", .dim)"
      }
      if !said.isEmpty || !sent.isEmpty {
        lines += ["\(session.title, .bold)"] + (said + sent).map { "  \($0)" }
      }
    }
    try cli.show(found, as: lines.isEmpty ? ["Nothing holds \(text.quoted)."] : lines)
    if found.messages.more || found.transfers.more, !cli.wantsJSON {
      Console.errors.remark("These are the latest. --limit shows more.")
    }
  }

  private static let clear = Command.client(
    "clear", "Delete a session's messages and settled transfers from this gateway",
    details: [
      "The session goes on. Messages that are still queued are withdrawn, and received files stay. "
        + "It asks first, or needs --yes."
    ], examples: ["earshot clear laptop"], operands: [Destination.operand], options: [yes]
  ) { cli in
    let session = try await cli.existingSession()
    try await confirm("This deletes the history with \(session.title.quoted) here, for good.", cli)
    try await cli.gateway.messages.deleteAll(in: session.id, through: nil)
    try await cli.gateway.transfers.deleteAll(in: session.id)
    try cli.show(
      await cli.gateway.sessions.get(session.id),
      as: ["The history with \(session.title, .bold) is deleted."])
  }

  private static let keep = Command.client(
    "keep", "Show or set after how long a session's history is deleted here",
    details: ["What is older goes at once, so a shorter time is confirmed, or needs --yes."],
    examples: ["earshot keep nas 30d"], operands: [Destination.operand, time], options: [yes]
  ) { cli in
    let wanted = cli.arguments[time].isEmpty ? nil : Optional(try cli[time].asKeepSeconds())
    var session = try await cli.existingSession()
    if let wanted {
      if let wanted, wanted < session.keepSeconds ?? .max {
        try await confirm(
          "This deletes all history with \(session.title.quoted) that is older than \(wanted.asKeepTime).",
          cli)
      }
      session = try await cli.gateway.sessions.change(
        session.id, SessionChange(keepSeconds: wanted))
    }
    let span = session.keepSeconds.map { "for \($0.asKeepTime)" } ?? "forever"
    try cli.show(session, as: ["The history with \(session.title, .bold) is kept \(span)."])
  }

  private static func latest(askedOf cli: Invocation) throws -> PageRequest {
    PageRequest(.end, limit: try cli.arguments.number(of: limit, in: Limits.pageSize) ?? 50)
  }

  private static func confirm(_ warning: String, _ cli: Invocation) async throws {
    guard try !cli.arguments.isSet(yes) else { return }
    try await Prompt.requireConfirmation(
      of: warning, asking: "Go on?", ifRefused: "Nothing was deleted.")
  }
}
