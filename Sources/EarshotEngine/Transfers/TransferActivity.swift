import EarshotSystem

/// What the thread that moves a transfer's content is doing, for the `ProgressTicker` to read.
final class TransferActivity: Sendable {
  private let state = Locked((bottleneck: Bottleneck.peer, entries: 0))

  var bottleneck: Bottleneck { state.withLock { $0.bottleneck } }
  /// How many entries have passed. It shows progress through folders and empty files, which have no bytes.
  var entries: Int { state.withLock { $0.entries } }

  func noteWaiting(for bottleneck: Bottleneck) { state.withLock { $0.bottleneck = bottleneck } }

  func notePassed(entries: Int) { state.withLock { $0.entries = entries } }
}
