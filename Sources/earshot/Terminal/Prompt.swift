import EarshotFiles
import EarshotModels
import Glibc

/// Asks the user on /dev/tty, since standard input may be a pipe.
struct Prompt: Sendable {
  enum Answer { case yes, no, all, other }

  private let keyboard: Input

  /// Nil if there is nobody to ask.
  init?() {
    guard Console.errors.isTerminal, let keyboard = try? Input(path: FilePath("/dev/tty")) else {
      return nil
    }
    self.keyboard = keyboard
  }

  /// False for a job in the background, which must not touch the terminal's input.
  var isInForeground: Bool { tcgetpgrp(keyboard.descriptor) == getpgrp() }

  /// Anything but a yes is a no.
  func confirm(_ question: Line) async throws -> Bool {
    discardTypedInput()
    try Console.errors.write(question.rendered(inColour: Console.errors.hasColour) + " [y/N] ")
    var answer: Answer?
    defer { if answer == nil { Console.errors.print("") } }
    answer = try await readAnswer()
    return answer == .yes
  }

  /// Shows `warning`, and throws `not_confirmed` unless `question` is answered with yes. With nobody
  /// to ask, the error points to `--yes`.
  static func requireConfirmation(of warning: String, asking question: Line, ifRefused: String)
    async throws
  {
    guard let prompt = Prompt() else {
      throw Failure("not_confirmed", "\(warning) To do that, add --yes.")
    }
    Console.errors.remark("\(warning)")
    guard try await prompt.confirm(question) else { throw Failure("not_confirmed", ifRefused) }
  }

  /// What was typed before a question is no answer to it.
  func discardTypedInput() { tcflush(keyboard.descriptor, TCIFLUSH) }

  /// Reads one line. Nil at the end of the input.
  func readAnswer() async throws -> Answer? {
    guard let typed = try await keyboard.read() else { return nil }
    return switch String(decoding: typed, as: UTF8.self).lowercased().trimmed {
    case "y", "yes": .yes
    case "n", "no": .no
    case "a", "all": .all
    default: .other
    }
  }
}
