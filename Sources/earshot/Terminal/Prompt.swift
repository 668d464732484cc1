import EarshotIO
import Glibc

/// A question to the person at the terminal, who need not be behind standard input.
struct Prompt: Sendable {
  private let keyboard: Input

  /// Nil if there is nobody to ask.
  init?() {
    guard Console.errors.isTerminal, let keyboard = try? Input(path: "/dev/tty") else { return nil }
    self.keyboard = keyboard
  }

  /// Anything but a yes is a no.
  func confirm(_ question: Line) async throws -> Bool {
    // What was typed before the question is no answer to it.
    tcflush(keyboard.descriptor, TCIFLUSH)
    try Console.errors.write(question.rendered(inColour: Console.errors.hasColour) + " [y/N] ")
    var typed: [UInt8]?
    defer { if typed == nil { Console.errors.print("") } }
    typed = try await keyboard.read()
    let words = String(decoding: typed ?? [], as: UTF8.self).lowercased()
      .split(whereSeparator: \.isWhitespace)
    return words == ["y"] || words == ["yes"]
  }
}
