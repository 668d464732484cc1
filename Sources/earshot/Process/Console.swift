import EarshotIO
import Glibc

/// Standard output or standard error, unbuffered so that a pipe sees each line at once.
struct Console {
  static let output = Console(descriptor: STDOUT_FILENO)
  static let errors = Console(descriptor: STDERR_FILENO)

  private let descriptor: Int32

  var isTerminal: Bool { isatty(descriptor) == 1 }

  /// Writes `text` and a line break, and tells whether anyone still takes them.
  @discardableResult
  func print(_ text: String) -> Bool {
    var rest = Array("\(text)\n".utf8)[...]
    while !rest.isEmpty {
      do {
        rest.removeFirst(
          try systemCall("print") {
            rest.withUnsafeBytes { write(descriptor, $0.baseAddress, $0.count) }
          })
      } catch {
        return false
      }
    }
    return true
  }
}
