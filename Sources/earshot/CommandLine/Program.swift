import EarshotModels

/// A set of commands under one name.
struct Program: Sendable {
  var name: String
  var version: String
  var summary: String
  /// The one that runs when none is named.
  var standardCommand: Command
  var commands: [Command]

  var visibleCommands: [Command] { commands.filter { !$0.isHidden } }

  /// Returns the exit status: 0 for success, 1 for a failure, 2 for a bad command line.
  func run(_ words: [String], in environment: Environment) async -> Int32 {
    var words = words[...]
    var named: Command?
    do {
      let isHelpCommand = words.first == "help"
      if isHelpCommand { words.removeFirst() }
      if let first = words.first, !first.hasPrefix("-") {
        named = try command(named: words.removeFirst())
      }
      let options = words.prefix { $0 != "--" }
      if isHelpCommand || options.contains(where: Option.help.answers) {
        Console.output.print(HelpText(program: self).page(of: named))
      } else if options.contains(where: Option.version.answers) {
        Console.output.print("\(name) \(version)")
      } else {
        let command = named ?? standardCommand
        try await command.run(ArgumentParser(words, for: command).parse(in: environment))
      }
      return 0
    } catch let error as UsageError {
      let call = [name, named?.name, Option.help.spelling].compactMap(\.self).joined(separator: " ")
      Console.errors.print("\(name): \(error.description.madeVisible)\nSee '\(call)'.")
      return 2
    } catch {
      Console.errors.print("\(name): \(String(describing: error).madeVisible)")
      return 1
    }
  }

  private func command(named name: String) throws(UsageError) -> Command {
    if let command = commands.first(where: { $0.name == name }) { return command }
    let known = visibleCommands.map(\.name) + ["help", Option.version.spelling]
    throw UsageError("There is no command \(name.quoted).\(suggestion(for: name, in: known))")
  }
}
