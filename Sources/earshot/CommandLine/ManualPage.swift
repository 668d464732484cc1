/// The page earshot(1), in the macros of man(7).
struct ManualPage {
  /// The format asks for a date. It is the release's, so that a build can be reproduced.
  private static let date = "2027-01-01"

  private static let description = [
    "A gateway runs on each computer and finds the others on the same network, with no server and "
      + "no account. Once one has accepted another's invitation, the two can exchange messages, "
      + "files and live streams, encrypted end to end.",
    "A phone takes part through its browser, with share and receive, or through the LocalSend app. "
      + "Traffic with a phone may be unencrypted, and the commands then say so.",
    "With no command, earshot runs the gateway. Most other commands drive a gateway that is "
      + "running, and take the options under COMMON OPTIONS.",
    "A peer is named by its display name, its ID, or the first six or more characters of its ID. "
      + FirstContact.rule,
  ]

  private static let variables = [
    ("EARSHOT_DATA_DIR, EARSHOT_URL", "Stand in for --data-dir and --url."),
    ("EARSHOT_APP", "Stands in for --app."),
    (
      "EARSHOT_TOKEN", "The API's token, in place of the one in the data folder; or an app's token."
    ),
    ("NO_COLOR", "Turns colour off."),
    ("BROWSER", "The program that open starts, in place of xdg-open."),
  ]

  private static let files = [
    ("~/.local/share/earshot", "The standard data folder: the key, the token and the history."),
    (
      "~/Downloads/Earshot",
      "Where received files land, unless the desktop has its own folder for downloads."
    ),
  ]

  let program: Program

  var text: String {
    let name = program.name
    let head = [
      ".TH \(name.uppercased()) 1 \(Self.date) \"Earshot \(program.version)\" \"User Commands\"",
      ".nh", ".ad l", ".SH NAME",
      "\(name) \\- exchange messages, files and live streams with nearby computers",
      ".SH SYNOPSIS", "\\fB\(name)\\fR [COMMAND] [OPTION]... [ARGUMENT]...", ".SH DESCRIPTION",
    ]
    let common = Invocation.commonOptions + [.help, .version]
    let sections: [[String]] = [
      head, Array(Self.description.flatMap(paragraph).dropFirst()),
      [".SH COMMON OPTIONS"], list(common.map { ($0.term, $0.meaning) }),
      program.groups.flatMap { [".SH \($0.title.uppercased())"] + $0.commands.flatMap(section) },
      [".SH ENVIRONMENT"], list(Self.variables), [".SH FILES"], list(Self.files),
      [".SH EXIT STATUS"], list(ExitStatus.allCases.map { ("\($0.rawValue)", $0.meaning) }),
      paragraph("After Ctrl-C, a command takes back what it began and ends by that signal."),
    ]
    return sections.joined().map { $0 + "\n" }.joined()
  }

  private func section(of command: Command) -> [String] {
    let own = command.options.filter { !Invocation.commonOptions.contains($0) }
    let environment = own.contains(where: \.readsEnvironment) ? command.environmentNote : nil
    let examples = command.examples.map(escaped)
    let parts: [[String]] = [
      [".SS \"\(escaped("\(program.name) \(command.usage)"))\""], lines(command.summary + "."),
      list(command.operands.map { ($0.name, $0.summary) } + own.map { ($0.term, $0.meaning) }),
      ([environment].compactMap(\.self) + command.details).flatMap(paragraph),
      examples.isEmpty ? [] : [".PP", ".RS", ".EX"] + examples + [".EE", ".RE"],
    ]
    return Array(parts.joined())
  }

  private func list(_ rows: [(term: String, meaning: String)]) -> [String] {
    rows.flatMap { [".TP", "\\fB\(escaped($0.term))\\fR"] + lines($0.meaning) }
  }

  private func paragraph(_ text: String) -> [String] { [".PP"] + lines(text) }

  private func lines(_ text: String) -> [String] { text.wrapped(to: 64).map(escaped) }

  /// Options and quotes must come out as the ASCII that a shell takes.
  private func escaped(_ text: String) -> String {
    let escapes: [Character: String] = [
      "\\": "\\e", "-": "\\-", "'": "\\(aq", "\"": "\\(dq", "~": "\\(ti", "`": "\\(ga",
    ]
    return (text.hasPrefix(".") ? "\\&" : "") + text.map { escapes[$0] ?? String($0) }.joined()
  }
}
