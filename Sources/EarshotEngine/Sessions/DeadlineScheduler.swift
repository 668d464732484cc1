import EarshotModels
import EarshotRuntime
import EarshotStore

/// A kind of work that fails if it is still unfinished at a deadline.
@Network
protocol ExpiringWork {
  /// Moves the deadline of the work that `drain` covers, unless that is earlier already.
  func bringForward(to drain: DrainDeadline)
  /// Fails the work that is overdue, and returns the next deadline.
  func failOverdue() async -> RunningTime?
}

/// Fails messages, transfers and streams at their deadlines in `RunningTime`. What goes by the date
/// has its own timer: a `DateTimer` for a `ttl`, and `HistoryExpiry` for `keepSeconds`.
///
/// While any work waits, each check also saves the running time, so that a crash loses little of the
/// wait. A deadline that is an hour or more away is found without a call to `checkSoon`.
@Network
final class DeadlineScheduler {
  /// Checks are as far apart as this run is old, within these bounds. So a gateway that keeps
  /// crashing early still reaches its deadlines, and one that runs on seldom writes.
  private static let checkInterval = Duration.seconds(15)...Duration.seconds(3600)

  private let context: EngineContext
  private let work: [any ExpiringWork]
  private let timer: OneShotTimer
  private let start: RunningTime
  private var nextCheck: RunningTime?
  private var isCheckQueued = false

  init(_ context: EngineContext, watching work: [any ExpiringWork]) {
    self.context = context
    self.work = work
    timer = OneShotTimer(context.runtime)
    start = context.runningTime
  }

  func apply(_ drain: DrainDeadline) {
    for kind in work { kind.bringForward(to: drain) }
    checkSoon()
  }

  func checkSoon() {
    guard !isCheckQueued else { return }
    isCheckQueued = true
    context.runtime.spawn { [self] in
      isCheckQueued = false
      await check()
    }
  }

  /// Returns once all work that is overdue has failed.
  func check() async {
    var deadlines: [RunningTime] = []
    for kind in work { if let next = await kind.failOverdue() { deadlines.append(next) } }
    let now = context.runningTime
    let interval = min(
      max(now - start, Self.checkInterval.lowerBound), Self.checkInterval.upperBound)
    let due = deadlines.reduce(now + interval, min)
    // Checks can overlap, and one that began earlier must not put off what a later one has found.
    if timer.isSet, let nextCheck, nextCheck <= due { return }
    nextCheck = due
    if !deadlines.isEmpty, now > start { context.saveRunningTime() }
    timer.set(after: max(due - now, .milliseconds(1))) { [self] in checkSoon() }
  }
}
