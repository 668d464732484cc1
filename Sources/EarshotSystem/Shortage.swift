import EarshotModels

/// What the system may refuse this process more of. Work then waits or shares, and goes on.
package enum Shortage: String, CaseIterable, Sendable {
  case threads, descriptors

  /// How long a shortage stays in the diagnostics. One that comes again within it is not logged.
  private static let reportingTime = Duration.seconds(3600)
  private static let latest = Locked<[Shortage: Instant]>([:])

  package static var checks: [Diagnostics.Check] {
    allCases.filter { $0.wasMet(within: reportingTime) }.map {
      .init(
        topic: .peers, status: .warning, code: "\($0.rawValue)_short",
        summary: "In the last hour \($0.effect).", advice: $0.advice)
    }
  }

  package func note() {
    let isNews = !wasMet(within: Self.reportingTime)
    Self.latest.withLock { $0[self] = .now }
    // The log's own thread may be the one that was refused.
    if isNews, self != .threads { Log.warning("Just now \(effect). \(advice)") }
  }

  package func wasMet(within time: Duration) -> Bool {
    Self.latest.withLock { $0[self] }.map { .now - $0 < time } ?? false
  }

  private var effect: String {
    switch self {
    case .threads: "the system refused a thread, so transfers and streams had to share one"
    case .descriptors: "the system refused to open another file or socket, so work had to wait"
    }
  }

  private var advice: String {
    switch self {
    case .threads: "Raise the limit on processes: ulimit -u, or TasksMax of the service."
    case .descriptors: "Raise the limit on open files: ulimit -Hn, or LimitNOFILE of the service."
    }
  }
}
