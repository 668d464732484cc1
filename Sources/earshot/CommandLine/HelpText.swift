/// What `--help` prints.
struct HelpText {
  private static let width = 80
  private static let termWidth = 26

  let program: Program

  /// The page of one command, or else of the whole program.
  func page(of command: Command?) -> String {
    (command.map(sections) ?? overview).filter { !$0.isEmpty }.joined(separator: "\n\n")
  }

  private var overview: [String] {
    let standard = program.standardCommand
    return [
      "Usage: \(program.name) [COMMAND] [OPTION]...",
      paragraph("\(program.summary). With no command, it runs '\(standard.name)'."),
      table("Commands", program.visibleCommands.map { ($0.name, $0.summary) }),
      table(
        "Options of '\(standard.name)'", (standard.options + [.help, .version]).map(\.helpRow)),
      environment(of: standard),
      "See '\(program.name) COMMAND --help' for more about a command.",
    ]
  }

  private func sections(of command: Command) -> [String] {
    let usage = [program.name, command.name, "[OPTION]..."] + command.operands.map(\.usage)
    return [
      "Usage: \(usage.joined(separator: " "))",
      paragraph("\(command.summary)."),
      table("Arguments", command.operands.map { ($0.name, $0.summary) }),
      table("Options", (command.options + [.help]).map(\.helpRow)),
      environment(of: command),
    ] + command.details.map(paragraph)
  }

  private func environment(of command: Command) -> String {
    let options = command.options.filter(\.readsEnvironment)
    guard let example = options.first, let variable = example.variable else { return "" }
    var text = "Options can be set in the environment: \(example.spelling) is \(variable)."
    if options.contains(where: { $0.value == nil }) { text += " There, a flag is true or false." }
    if options.contains(where: \.isRepeatable) {
      text += " Commas separate the values of a repeatable option, and \\, is a comma in a value."
    }
    return paragraph(text)
  }

  private func table(_ title: String, _ rows: [(term: String, meaning: String)]) -> String {
    guard !rows.isEmpty else { return "" }
    let indent = String(repeating: " ", count: Self.termWidth)
    let entries = rows.map { term, meaning in
      let lead = "  \(term)  "
      let gap = lead.count > indent.count ? nil : indent.dropFirst(lead.count)
      return (gap.map { lead + $0 } ?? "  \(term)\n\(indent)")
        + lines(of: meaning, width: Self.width - indent.count).joined(separator: "\n" + indent)
    }
    return (["\(title):"] + entries).joined(separator: "\n")
  }

  private func paragraph(_ text: String) -> String {
    lines(of: text, width: Self.width).joined(separator: "\n")
  }

  private func lines(of text: String, width: Int) -> [String] {
    text.split(separator: " ").reduce(into: []) { lines, word in
      if let last = lines.last, last.count + 1 + word.count <= width {
        lines[lines.count - 1] += " \(word)"
      } else {
        lines.append(String(word))
      }
    }
  }
}

extension Option {
  fileprivate var helpRow: (term: String, meaning: String) {
    let term = [letter.map { "-\($0)," }, spelling, value?.placeholder].compactMap(\.self)
    let notes = [isRepeatable ? "repeatable" : nil, standard.map { "default: \($0)" }]
      .compactMap(\.self).joined(separator: "; ")
    return (term.joined(separator: " "), notes.isEmpty ? summary : "\(summary) (\(notes))")
  }
}

extension Operand {
  fileprivate var usage: String { (isRequired ? name : "[\(name)]") + (isRepeatable ? "..." : "") }
}
