import EarshotModels
import FoundationEssentials
import Glibc

/// Lines on standard error. Callers keep secrets and message text out of them.
package enum Log {
  package enum Level: String, CaseIterable, Sendable {
    case debug, info, warning, error

    fileprivate var rank: Int { Self.allCases.prefix { $0 != self }.count }
  }

  private static let threshold = Locked(Level.warning)

  /// The least serious level that is written.
  package static var level: Level {
    get { threshold.withLock { $0 } }
    set { threshold.withLock { $0 = newValue } }
  }

  package static func debug(_ text: @autoclosure () -> String) { write(.debug, text) }
  package static func info(_ text: @autoclosure () -> String) { write(.info, text) }
  package static func warning(_ text: @autoclosure () -> String) { write(.warning, text) }
  package static func error(_ text: @autoclosure () -> String) { write(.error, text) }

  private static func write(_ level: Level, _ text: () -> String) {
    guard level.rank >= self.level.rank else { return }
    let time = Date.now.formatted(Date.ISO8601FormatStyle(includingFractionalSeconds: true))
    let line = "\(time) \(level.rawValue) \(text().madeVisible)\n"
    // One call, so that lines from several threads do not mix. A failure has nowhere to be told.
    _ = Glibc.write(STDERR_FILENO, line, line.utf8.count)
  }
}
