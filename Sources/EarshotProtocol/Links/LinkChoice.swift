import EarshotModels

/// What the peer with the lower ID weighs when it has two control links to the same peer.
package struct LinkCandidate: Sendable {
  /// Two links that come up within this time of each other were dialled at once.
  package static let crossingWindow = Duration.seconds(2)

  package let route: Route
  package let instance: UInt64
  package let since: Instant

  package init(route: Route, instance: UInt64, since: Instant) {
    self.route = route
    self.instance = instance
    self.since = since
  }

  /// Nobody dials beside a link that it trusts, except for a better route, so a later link wins.
  package func replaces(_ current: LinkCandidate) -> Bool {
    instance != current.instance
      || (route == .direct && current.route == .relay)
      || since - current.since > Self.crossingWindow
  }
}

/// Waits that double up to a limit, each cut short at random so that peers fall out of step.
package struct Backoff: Sendable {
  private static let first = Duration.milliseconds(200)

  private let longest: Duration
  private var current = first

  package init(longest: Duration) { self.longest = longest }

  package mutating func next(using generator: inout some RandomNumberGenerator) -> Duration {
    defer { current = min(current * 2, longest) }
    return current * Double.random(in: 0.5...1, using: &generator)
  }

  package mutating func reset() { current = Self.first }
}
