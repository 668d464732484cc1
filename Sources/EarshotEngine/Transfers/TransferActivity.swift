import EarshotSystem

/// What the thread that moves a transfer's content is doing, for the `ProgressTicker` to read.
final class TransferActivity: Sendable {
  private let state = Locked((bottleneck: Bottleneck.peer, entries: 0))

  var bottleneck: Bottleneck { state.withLock { $0.bottleneck } }
  /// How many it has passed. Folders and empty files move this, but no byte.
  var entries: Int { state.withLock { $0.entries } }

  func wait(for bottleneck: Bottleneck) { state.withLock { $0.bottleneck = bottleneck } }

  func reach(entry: Int) { state.withLock { $0.entries = entry } }
}
