import EarshotModels

/// What the two ends of a transfer agree on, in whatever order they hear of each other's changes.
package struct SharedTransferState: Equatable, Sendable {
  package var pause: PauseSwitch
  /// Nil until the transfer is settled.
  package var outcome: TransferOutcome?

  package init(pause: PauseSwitch = .init(), outcome: TransferOutcome? = nil) {
    self.pause = pause
    self.outcome = outcome
  }

  /// Whether bytes are to flow, given a link.
  package var isActive: Bool { outcome == nil && !pause.isOn }

  /// Merges the other end's state. `direction` is the transfer's direction at that end.
  package mutating func merge(_ theirs: SharedTransferState, from direction: Direction) {
    if outcome == nil { pause.merge(theirs.pause) }
    if case .completed = theirs.outcome {
      // Files that have landed stay, even if the sender gave up before it heard of that.
      if direction == .incoming, outcome?.state != .completed { outcome = theirs.outcome }
    } else if outcome == nil {
      outcome = theirs.outcome
    }
  }
}

/// A switch that both ends may flip while apart. It counts its flips, and the higher count wins.
package struct PauseSwitch: Equatable, Sendable {
  package private(set) var flips: Int64

  /// Whatever count a peer names, it is capped so that flipping it further cannot overflow.
  package init(flips: Int64 = 0) { self.flips = min(flips, (1 << 60) + flips % 2) }

  package var isOn: Bool {
    get { !flips.isMultiple(of: 2) }
    set { if newValue != isOn { flips += 1 } }
  }

  package mutating func merge(_ other: PauseSwitch) { flips = max(flips, other.flips) }
}

package enum TransferOutcome: Equatable, Sendable {
  /// With the digest of a file; a folder has none.
  case completed(SHA256Digest?)
  case cancelled
  case failed(Failure)

  package var state: Transfer.State {
    switch self {
    case .completed: .completed
    case .cancelled: .cancelled
    case .failed: .failed
    }
  }

  package var digest: SHA256Digest? {
    if case .completed(let digest) = self { digest } else { nil }
  }

  package var failure: Failure? {
    if case .failed(let failure) = self { failure } else { nil }
  }
}
