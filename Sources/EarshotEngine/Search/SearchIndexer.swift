import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Keeps the `SearchBlockTable` up to date, in the pauses between messages. A search is right without
/// it, and only slower.
@Network
final class SearchIndexer {
  private static let pause = Duration.seconds(2)
  /// It waits no longer than this for a pause.
  private static let longestWait = Duration.seconds(30)
  /// Messages that are written meanwhile wait for a few milliseconds.
  private nonisolated static let blocksPerWrite = 8

  private let context: EngineContext
  private let timer: OneShotTimer
  private var freeSpace: FreeSpaceGuard
  /// All positions through this one have a block.
  private var covered: Int64 = 0
  private var hasLostBlocks = false
  private var hasNews = false
  private var isRunning = false

  init(_ context: EngineContext, folder: DataFolder) {
    self.context = context
    timer = OneShotTimer(context.runtime)
    freeSpace = FreeSpaceGuard(on: folder.directory)
  }

  /// Catches up at the next pause between messages.
  func catchUpSoon() {
    hasNews = true
    if !timer.isSet { waitForPause(until: context.runtime.now + Self.longestWait) }
  }

  func messagesWereDeleted() {
    hasLostBlocks = true
    catchUpSoon()
  }

  func catchUp() {
    guard !isRunning else { return }
    isRunning = true
    context.runtime.spawn { [self] in
      defer { isRunning = false }
      do {
        while !Task.isCancelled, try await addBlocks() {}
      } catch {
        Log.debug("Searching stays slower for now: \(error)")
      }
    }
  }

  private func waitForPause(until deadline: Instant) {
    hasNews = false
    timer.set(after: Self.pause) { [weak self] in
      guard let self else { return }
      if hasNews, context.runtime.now < deadline {
        waitForPause(until: deadline)
      } else {
        catchUp()
      }
    }
  }

  /// Returns whether there is more to do.
  private func addBlocks() async throws -> Bool {
    try freeSpace.spend(Int64(Self.blocksPerWrite * SearchBlockTable.largestBlock))
    if hasLostBlocks { (covered, hasLostBlocks) = (0, false) }
    let (reached, hasMore) = try await context.database.write { [covered] connection in
      var reached = covered
      for _ in 0..<Self.blocksPerWrite {
        guard let next = try SearchBlockTable(connection: connection).add(after: reached) else {
          return (reached, false)
        }
        reached = next
      }
      return (reached, true)
    }
    covered = reached
    return hasMore || hasLostBlocks
  }
}
