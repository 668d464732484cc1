/// When a control link is pinged, when it is doubted, and when it is given up.
package struct Liveness: Sendable {
  package enum Verdict: Equatable, Sendable {
    case ping(UInt64)
    /// A ping has gone unanswered for so long that another route is worth trying.
    case stalled
    case dead
  }

  package static let busyInterval = Duration.seconds(1)
  package static let idleInterval = Duration.seconds(3)
  package static let patience = Duration.seconds(2)
  package static let silenceLimit = Duration.seconds(8)

  package private(set) var roundTrip: Duration?
  package private(set) var isStalled = false
  private var lastHeard: Instant
  private var lastPing: (number: UInt64, sent: Instant)
  private var unansweredSince: Instant?

  /// The first ping is due at once, so that the round-trip time is known early.
  package init(now: Instant) {
    lastHeard = now
    lastPing = (0, now - Self.idleInterval)
  }

  /// Any bytes count, so a large frame on a slow link is not taken for silence.
  package mutating func heard(at now: Instant) {
    lastHeard = now
    unansweredSince = nil
    isStalled = false
  }

  package mutating func ponged(_ number: UInt64, at now: Instant) {
    if number == lastPing.number { roundTrip = now - lastPing.sent }
  }

  /// What is due now. Ask until the answer is nil or `.dead`.
  package mutating func poll(at now: Instant, isBusy: Bool) -> Verdict? {
    if now >= lastHeard + Self.silenceLimit { return .dead }
    if let doubt = doubtDeadline, now >= doubt {
      isStalled = true
      return .stalled
    }
    guard now >= pingDeadline(isBusy: isBusy) else { return nil }
    lastPing = (lastPing.number + 1, now)
    unansweredSince = unansweredSince ?? now
    return .ping(lastPing.number)
  }

  package func nextDeadline(isBusy: Bool) -> Instant {
    let next = min(lastHeard + Self.silenceLimit, pingDeadline(isBusy: isBusy))
    return min(next, doubtDeadline ?? next)
  }

  private var doubtDeadline: Instant? {
    isStalled ? nil : unansweredSince.map { $0 + Self.patience }
  }

  private func pingDeadline(isBusy: Bool) -> Instant {
    lastPing.sent + (isBusy ? Self.busyInterval : Self.idleInterval)
  }
}
