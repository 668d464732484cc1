import EarshotClient
import EarshotIO
import Glibc

/// A set of commands under one name.
struct Program: Sendable {
  /// Commands that help and the manual list together.
  struct Topic: Sendable {
    var title: String
    var commands: [Command]
  }

  var name: String
  var version: String
  var summary: String
  /// The one that runs when none is named.
  var standardCommand: Command
  var topics: [Topic]
  /// For the program's own use: left out of help, suggestions and completion.
  var hiddenCommands: [Command]

  var commands: [Command] { topics.flatMap(\.commands) }

  func run(_ words: [String], in environment: Environment) async -> ExitStatus {
    var words = words
    var named: Command?
    do {
      let isHelpCommand = words.first == "help"
      if isHelpCommand { words.removeFirst() }
      if let place = placeOfCommand(in: words) {
        named = try command(named: words.remove(at: place))
      }
      let options = words.prefix { $0 != "--" }
      if isHelpCommand || options.contains(where: Option.help.answers) {
        try Console.output.write(HelpText(program: self).page(of: named) + "\n")
      } else if options.contains(where: Option.version.answers) {
        try Console.output.write("\(name) \(version)\n")
      } else {
        let command = named ?? standardCommand
        try await command.run(ArgumentParser(words[...], for: command).parse(in: environment))
      }
      return .success
    } catch let error as UsageError {
      let call = [name, named?.name, Option.help.spelling].compactMap(\.self).joined(separator: " ")
      Console.errors.print("\(name): \(error.description.madeVisible)\nSee '\(call)'.")
      return .usage
    } catch {
      // The reader of the output has had enough, as `head` does. That is worth no complaint.
      if (error as? SystemError)?.code == EPIPE { endProcess(by: SIGPIPE) }
      Console.errors.print("\(name): \(String(describing: error).madeVisible)")
      return error.isGatewayAway ? .noGateway : .failure
    }
  }

  /// The first word, or a command's name that comes after options, as in `--json peers`.
  func placeOfCommand(in words: [String]) -> Int? {
    let takingValues = commands.flatMap(\.options).filter { $0.value != nil }
    var place = 0
    while place < words.count, words[place].hasPrefix("-"), words[place] != "--" {
      place += takingValues.contains { $0.answers(to: words[place]) } ? 2 : 1
    }
    guard place < words.count, words[place] != "--" else { return nil }
    return place == 0 || commands.contains { $0.name == words[place] } ? place : nil
  }

  private func command(named name: String) throws(UsageError) -> Command {
    if let command = (commands + hiddenCommands).first(where: { $0.name == name }) {
      return command
    }
    let known = commands.map(\.name) + ["help", Option.version.spelling]
    throw UsageError("There is no command \(name.quoted).\(suggestion(for: name, in: known))")
  }
}
