/// How often something may happen: steadily, and at once after a quiet time.
package struct Rate: Equatable, Sendable {
  package var perSecond: Int
  package var burst: Int

  package init(perSecond: Int, burst: Int) {
    self.perSecond = perSecond
    self.burst = burst
  }
}

/// What is left of a `Rate`.
package struct Allowance: Sendable {
  private let cost: Duration
  private let depth: Duration
  /// When the whole burst is there again.
  private var fullAt: Instant?

  package init(_ rate: Rate) {
    cost = .seconds(1) / max(1, rate.perSecond)
    depth = cost * rate.burst
  }

  /// Spends one, if there is one.
  package mutating func take(at now: Instant) -> Bool {
    let next = max(fullAt ?? now, now) + cost
    guard next - now <= depth else { return false }
    fullAt = next
    return true
  }

  package func isFull(at now: Instant) -> Bool { fullAt ?? now <= now }
}
