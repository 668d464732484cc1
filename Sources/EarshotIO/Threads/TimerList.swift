/// The event loop's timers. Unlike a cancelled `Task.sleep`, one that is removed leaves nothing behind.
struct TimerList {
  typealias Work = @Sendable () -> Void

  private var timers: [Int: (deadline: ContinuousClock.Instant, work: Work)] = [:]
  private var lastTimer = 0
  /// No timer is due before this. Most are removed unfired, so removing leaves it as it is.
  private var earliest: ContinuousClock.Instant?

  mutating func add(at deadline: ContinuousClock.Instant, _ work: @escaping Work) -> Int {
    lastTimer += 1
    timers[lastTimer] = (deadline, work)
    earliest = min(deadline, earliest ?? deadline)
    return lastTimer
  }

  mutating func remove(_ timer: Int) -> Work? { timers.removeValue(forKey: timer)?.work }

  mutating func takeDue() -> [Work] {
    let now = ContinuousClock.now
    guard let earliest, earliest <= now else { return [] }
    let due = timers.filter { $0.value.deadline <= now }
      .sorted { ($0.value.deadline, $0.key) < ($1.value.deadline, $1.key) }
    for (timer, _) in due { timers[timer] = nil }
    self.earliest = timers.values.lazy.map(\.deadline).min()
    return due.map(\.value.work)
  }

  /// As `epoll_wait` wants it: -1 for no limit.
  var millisecondsToWait: Int32 {
    guard let earliest else { return -1 }
    return Int32(min(max(0, (earliest - .now) / .milliseconds(1)), 60_000).rounded(.up))
  }
}
