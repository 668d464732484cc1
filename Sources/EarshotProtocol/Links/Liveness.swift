import EarshotSystem

/// When a control link is pinged, when it counts as stalled, and when as dead.
package struct Liveness: Sendable {
  package enum Action: Equatable, Sendable {
    case ping(UInt64)
    /// A ping has gone unanswered for so long that another route is worth trying.
    case stalled
    case dead
  }

  package static let busyInterval = Duration.seconds(1)
  package static let idleInterval = Duration.seconds(3)
  package static let stallLimit = Duration.seconds(2)
  package static let silenceLimit = Duration.seconds(8)
  /// How long bulk links alone keep a silent control link alive. Beyond it, that one is broken.
  package static let crowdedSilenceLimit = Duration.seconds(45)
  /// Each quiet link draws its interval from these. So the pings to one member are spread out, and
  /// one of them soon finds out if it has gone.
  package static let quietIntervals = 20...80

  package private(set) var roundTrip: Duration?
  package private(set) var isStalled = false
  /// On this link, or on a bulk link beside it.
  private var lastArrival: Instant
  private var lastControlArrival: Instant
  private var lastPing: (number: UInt64, sent: Instant)
  private var unansweredSince: Instant?
  private var quietInterval: Duration?

  /// The first ping is due at once, so that the round-trip time is known early.
  package init(now: Instant) {
    (lastArrival, lastControlArrival) = (now, now)
    lastPing = (0, now - Self.idleInterval)
  }

  /// A quiet link without traffic is pinged only after `interval` of silence, and silence counts
  /// against it only from a ping on. Nil ends that.
  package mutating func setQuiet(_ interval: Duration?, at now: Instant) {
    if quietInterval != nil, interval == nil {
      lastArrival = max(lastArrival, unansweredSince ?? now)
    }
    quietInterval = interval
  }

  /// Whether the link is quiet, and no ping is outstanding.
  package var isResting: Bool {
    quietInterval != nil && lastPing.number > 0 && unansweredSince == nil
  }

  /// Any bytes count, so a large frame on a slow link is not taken for silence.
  package mutating func noteArrival(at now: Instant) {
    lastControlArrival = now
    noteBulkProgress(at: now)
  }

  /// The peer's bytes or acknowledgements have come on a bulk link, behind whose data the control
  /// link's may wait.
  package mutating func noteBulkProgress(at now: Instant) {
    guard now < lastControlArrival + Self.crowdedSilenceLimit else { return }
    lastArrival = now
    unansweredSince = nil
    isStalled = false
  }

  /// Returns its round trip, if it answers the latest ping.
  @discardableResult
  package mutating func notePong(_ number: UInt64, at now: Instant) -> Duration? {
    guard number == lastPing.number else { return nil }
    roundTrip = now - lastPing.sent
    return roundTrip
  }

  /// What is due now. Call it until the answer is nil or `.dead`.
  package mutating func poll(at now: Instant, isBusy: Bool) -> Action? {
    if let silence = silenceDeadline, now >= silence { return .dead }
    if let stall = stallDeadline, now >= stall {
      isStalled = true
      return .stalled
    }
    guard now >= pingDeadline(isBusy: isBusy) else { return nil }
    lastPing = (lastPing.number + 1, now)
    unansweredSince = unansweredSince ?? now
    return .ping(lastPing.number)
  }

  package func nextDeadline(isBusy: Bool) -> Instant {
    let ping = pingDeadline(isBusy: isBusy)
    return min(ping, silenceDeadline ?? ping, stallDeadline ?? ping)
  }

  private var silenceDeadline: Instant? {
    (quietInterval == nil ? lastArrival : unansweredSince).map { $0 + Self.silenceLimit }
  }

  private var stallDeadline: Instant? {
    isStalled ? nil : unansweredSince.map { $0 + Self.stallLimit }
  }

  private func pingDeadline(isBusy: Bool) -> Instant {
    if !isBusy, isResting, let quietInterval { return lastArrival + quietInterval }
    return lastPing.sent + (isBusy ? Self.busyInterval : Self.idleInterval)
  }
}
