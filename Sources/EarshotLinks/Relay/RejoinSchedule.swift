/// How long a gateway waits before it tries its relay again.
struct RejoinSchedule {
  /// About five minutes of tries at the quick pace, which covers a restart of the relay's host.
  private static let quickTries = 300

  private var failures = 0

  /// A connection that ends as soon as it is made counts as one more failure.
  mutating func noteVisit(lasting duration: Duration) {
    if duration > .seconds(1) { failures = 0 }
  }

  /// The delays are spread, so that the gateways of a restarted relay do not all come at once.
  mutating func nextDelay(afterFleeting isFleeting: Bool) -> Duration {
    failures += 1
    let ceiling: Duration = isFleeting && failures <= Self.quickTries ? .seconds(1.5) : .seconds(10)
    return min(.milliseconds(100 << min(failures, 7)), ceiling) * Double.random(in: 0.5...1)
  }
}
