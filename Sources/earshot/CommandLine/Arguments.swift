import EarshotModels

/// What a command was given, on its command line or else in the environment.
struct Arguments: Sendable {
  /// One value, and the option or variable that it came from, for a complaint to name.
  struct Given: Sendable {
    var text: String
    var source: String
  }

  var options: [Option: [Given]] = [:]
  var operands: [Operand: [String]] = [:]
  var environment: Environment

  subscript(operand: Operand) -> [String] { operands[operand] ?? [] }

  func text(of option: Option) -> String? { given(option).last?.text }

  func isSet(_ flag: Option) throws(UsageError) -> Bool {
    try value(of: flag) { text in
      switch text.lowercased() {
      case "1", "true", "yes", "on": true
      case "0", "false", "no", "off": false
      default: throw UsageError("Give true or false, not \(text.quoted).")
      }
    } ?? false
  }

  /// The option's values, each as `read` makes it. What `read` throws becomes a usage error.
  func values<Value>(of option: Option, _ read: (String) throws -> Value) throws(UsageError)
    -> [Value]
  {
    try given(option).map { given throws(UsageError) in
      do {
        return try read(given.text)
      } catch {
        throw UsageError("\(given.source): \(error)")
      }
    }
  }

  /// Of an option that is given twice the last counts, so that an alias can be overridden.
  func value<Value>(of option: Option, _ read: (String) throws -> Value) throws(UsageError)
    -> Value?
  {
    try values(of: option, read).last
  }

  func choice<Choice: CaseIterable & RawRepresentable<String>>(of option: Option)
    throws(UsageError) -> Choice?
  {
    try value(of: option) { text in
      guard let choice = Choice(rawValue: text.lowercased()) else {
        let choices = Choice.allCases.map(\.rawValue).joined(separator: ", ")
        throw UsageError("Give one of \(choices), not \(text.quoted).")
      }
      return choice
    }
  }

  func number(of option: Option, in range: ClosedRange<Int>) throws(UsageError) -> Int? {
    try value(of: option) { text in
      guard let number = Int(text), range.contains(number) else {
        throw UsageError(
          "Give a whole number from \(range.lowerBound) to \(range.upperBound), "
            + "not \(text.quoted).")
      }
      return number
    }
  }

  func paths(of option: Option) throws(UsageError) -> [String] {
    try values(of: option, environment.absolutePath)
  }

  func path(of option: Option) throws(UsageError) -> String? { try paths(of: option).last }

  /// The command line replaces the variable, and does not add to it.
  func given(_ option: Option) -> [Given] {
    if let given = options[option] { return given }
    guard let variable = option.variable, let text = environment[variable] else { return [] }
    return (option.isRepeatable ? Self.items(in: text) : [text]).map {
      Given(text: $0, source: variable)
    }
  }

  /// Splits at commas, and drops the spaces that follow them. `\,` is a comma within an item.
  private static func items(in list: String) -> [String] {
    var items = [""]
    for character in list {
      let last = items.count - 1
      if character == ",", items[last].last == "\\" {
        items[last] = items[last].dropLast() + ","
      } else if character == "," {
        items.append("")
      } else if !character.isWhitespace || !items[last].isEmpty {
        items[last].append(character)
      }
    }
    return items.filter { !$0.isEmpty }
  }
}

extension String {
  /// Reads `KEY=VALUE`, where the value may hold more equals signs.
  var asInfoPair: (String, String) {
    get throws {
      guard let sign = firstIndex(of: "=") else {
        throw UsageError("Give KEY=VALUE, not \(quoted).")
      }
      return (String(self[..<sign]), String(self[sign...].dropFirst()))
    }
  }
}
