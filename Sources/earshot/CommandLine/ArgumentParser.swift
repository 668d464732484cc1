import EarshotModels

/// Sorts the words that follow a command's name into its options and operands.
struct ArgumentParser {
  private let command: Command
  private var words: ArraySlice<String>

  init(_ words: ArraySlice<String>, for command: Command) {
    self.words = words
    self.command = command
  }

  consuming func parse(in environment: Environment) throws(UsageError) -> Arguments {
    var arguments = Arguments(environment: environment)
    var positional: [String] = []
    while let word = words.popFirst() {
      if word == "--" {
        positional += words
        break
      } else if word.hasPrefix("-"), word != "-" {
        let (option, text) = try readOption(word)
        arguments.options[option, default: []].append(.init(text: text, source: option.spelling))
      } else {
        positional.append(word)
      }
    }
    arguments.operands = try operands(from: positional)
    return arguments
  }

  private mutating func readOption(_ word: String) throws(UsageError) -> (Option, String) {
    let parts = word.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
    let option = try option(spelled: String(parts[0]))
    if parts.count == 2 { return (option, String(parts[1])) }
    guard let kind = option.value else { return (option, "true") }
    // An option after an option is far more often a forgotten value than a value.
    guard let value = words.popFirst(), !value.hasPrefix("--") else {
      throw UsageError("\(option.spelling) needs a value: \(option.spelling) \(kind.placeholder).")
    }
    return (option, value)
  }

  private func option(spelled spelling: String) throws(UsageError) -> Option {
    if let option = command.options.first(where: { $0.answers(to: spelling) }) { return option }
    let known = (command.options + [.help, .version]).map(\.spelling)
    throw UsageError(
      "There is no option \(spelling.quoted).\(suggestion(for: spelling, in: known))")
  }

  private func operands(from positional: [String]) throws(UsageError)
    -> [Operand: [String]]
  {
    var words = positional[...]
    var operands: [Operand: [String]] = [:]
    for operand in command.operands {
      guard !words.isEmpty || !operand.isRequired else {
        throw UsageError("\(operand.name) is missing. \(operand.summary).")
      }
      let taken = words.prefix(operand.isRepeatable ? words.count : 1)
      operands[operand] = Array(taken)
      words.removeFirst(taken.count)
    }
    if let extra = words.first {
      throw UsageError(
        "\(extra.quoted) is one argument too many. Put a value that has spaces in quotes.")
    }
    return operands
  }
}

extension Option {
  func answers(to word: String) -> Bool { word == spelling || word == letter.map { "-\($0)" } }
}
