/// Monotonic time that leaves out pauses: a suspend, SIGSTOP, a frozen cgroup, a paused virtual
/// machine. Every deadline goes by it, so none counts time that the process did not see.
///
/// No clock of the kernel's stops for all of these, so a pause is recognised by a reading that comes
/// late. Whoever waits must therefore read the clock every second, or first call `expectReading`.
package struct RunningClock: Sendable {
  /// How late a reading may come. It is also what a pause counts as, so that a machine on which
  /// every reading is late still reaches its deadlines.
  package static let tolerance = Duration.seconds(1)

  private static let shared = Locked(RunningClock(startingAt: .now))

  /// The process's own time. Never compare it with `Instant.now`, which includes the pauses.
  package static var now: Instant { shared.withLock { $0.read(at: .now) } }

  /// Call it before a sleep. A pause that ends before the sleep would have ended goes unnoticed.
  package static func expectReading(within sleep: Duration) {
    shared.withLock { $0.expectReading(within: sleep, of: .now) }
  }

  private let start: Instant
  /// Readings are kept as system time since `start`: a `Duration` is cheaper to add and compare.
  private var lastReading = Duration.zero
  private var nextReading = Duration.zero
  private var paused = Duration.zero

  package init(startingAt systemTime: Instant) { start = systemTime }

  package mutating func read(at systemTime: Instant) -> Instant {
    note(systemTime)
    return paused == .zero ? systemTime : systemTime - paused
  }

  package mutating func expectReading(within sleep: Duration, of systemTime: Instant) {
    note(systemTime)
    nextReading = lastReading + sleep
  }

  private mutating func note(_ systemTime: Instant) {
    let reading = systemTime - start
    if reading > max(lastReading, nextReading) + Self.tolerance {
      paused += reading - lastReading - Self.tolerance
    }
    lastReading = reading
  }
}
