import EarshotFiles
import EarshotModels

/// What a command was given, on its command line or else in the environment.
struct Arguments: Sendable {
  /// One value, and the option or variable that it came from, for error messages.
  struct SourcedValue: Sendable {
    var word: Word
    var source: String
    var wasQuoted = false

    var text: String { word.text }
  }

  var options: [Option: [SourcedValue]] = [:]
  var operands: [Operand: [Word]] = [:]
  /// The options that stood right before or after the free text, as they were spelt.
  var optionsBesideText: [String] = []
  var environment: Environment

  subscript(operand: Operand) -> [String] { operands[operand]?.map(\.text) ?? [] }

  /// The value exactly as it was given.
  func text(of option: Option) -> String? { given(option).last?.text }

  func isSet(_ flag: Option) throws(UsageError) -> Bool { try boolean(of: flag) ?? false }

  /// Nil if the option was not given.
  func boolean(of option: Option) throws(UsageError) -> Bool? {
    try value(of: option) { text in
      switch text.lowercased() {
      case "1", "true", "yes", "on": true
      case "0", "false", "no", "off": false
      default: throw UsageError("Give true or false, not \(text.quoted).")
      }
    }
  }

  /// The option's values, each as `read` makes it of the text without the blanks at its ends.
  func values<Value>(of option: Option, _ read: (String) throws -> Value) throws(UsageError)
    -> [Value]
  {
    try readValues(of: option) { try read($0.text.trimmed) }
  }

  /// What `read` throws becomes a usage error.
  private func readValues<Value>(of option: Option, _ read: (SourcedValue) throws -> Value)
    throws(UsageError)
    -> [Value]
  {
    try given(option).map { given throws(UsageError) in
      do {
        return try read(given)
      } catch {
        throw UsageError("\(given.source): \(error)")
      }
    }
  }

  /// If an option is given twice the last value counts, so that an alias can be overridden.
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

  func paths(of option: Option) throws(UsageError) -> [FilePath] {
    try readValues(of: option) {
      try environment.paths.setting($0.word, isOfVariable: $0.source == option.variable)
    }
  }

  func path(of option: Option) throws(UsageError) -> String? {
    try readValues(of: option) {
      try environment.paths.textSetting($0.word, isOfVariable: $0.source == option.variable)
    }.last
  }

  /// The command line replaces the variable, and does not add to it.
  func given(_ option: Option) -> [SourcedValue] {
    if let given = options[option] { return given }
    guard let variable = option.variable, let value = environment.word(variable) else { return [] }
    // Docker keeps the quotes of an env file. A path with quotes is refused by `PathResolver`.
    guard let word = option.value?.isPath == true ? value : value.unquoted else { return [] }
    return (option.isRepeatable ? word.listItems : [word]).map {
      SourcedValue(word: $0, source: variable, wasQuoted: word.bytes != value.bytes)
    }
  }
}

extension Word {
  /// Without the quotes around all of it, if it has any. Nil if they hold nothing.
  fileprivate var unquoted: Word? {
    let bytes = trimmed.bytes
    let inner = bytes.dropFirst().dropLast()
    guard bytes.count > 1, let quote = bytes.first, "\"'".utf8.contains(quote), bytes.last == quote,
      !inner.contains(quote)
    else { return self }
    return inner.isEmpty ? nil : Word(bytes: inner)
  }
}

extension String {
  /// Reads `KEY=VALUE`, where the value may hold more equals signs.
  var asInfoPair: (String, String) {
    get throws {
      guard let sign = firstIndex(of: "=") else {
        throw UsageError("Give KEY=VALUE, not \(quoted).")
      }
      return (self[..<sign].trimmed, String(self[sign...].dropFirst()))
    }
  }
}
