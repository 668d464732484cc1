import EarshotDomain
import EarshotFiles
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Syncs and records what has arrived of one transfer, on a thread of its own, while the next bytes
/// arrive. One checkpoint is under way at a time.
final class Checkpointer {
  /// Many small files get a checkpoint too, before they add up to `checkpointBytes`.
  private static let entriesBetween = 10_000
  /// So does a slow link, so that a crash costs it seconds.
  private static let timeBetween = Duration.seconds(5)

  private let runtime: Runtime
  private let database: Database
  private lazy var syncer = runtime.worker(named: "sync")
  /// One that has failed stays here, since no later checkpoint may cover what it could not sync.
  private var saving: Task<ContentPosition, any Error>?
  private let busy = Locked(false)
  private var lastStart: Instant

  init(database: Database, runtime: Runtime) {
    self.runtime = runtime
    self.database = database
    lastStart = runtime.now
  }

  /// Whether `finish` would have to wait.
  var isBusy: Bool { busy.withLock { $0 } }

  func isDue(at now: ContentPosition, after last: Checkpoint) -> Bool {
    now.bytes - last.position.bytes >= ContentLimits.checkpointBytes
      || now.entries - last.position.entries >= Self.entriesBetween
      || runtime.now - lastStart >= Self.timeBetween
  }

  /// Waits for the checkpoint that is under way, and returns its position.
  @discardableResult
  func finish() async throws -> ContentPosition? {
    let position = try await saving?.value
    saving = nil
    return position
  }

  /// Syncs `unsynced`, and then saves `staging`. Call `finish` first.
  func start(saving staging: StagingRecord, after unsynced: UnsyncedItems, growing: File?) {
    lastStart = runtime.now
    busy.withLock { $0 = true }
    // Not on the receiver's thread, since that may not be free until the next checkpoint is due.
    saving = runtime.spawnThrowing { [syncer, database, busy] in
      defer { busy.withLock { $0 = false } }
      try await syncer.run(unsynced.sync)
      syncer.post { growing?.releaseCache() }
      try await database.write(staging.save)
      return staging.checkpoint.position
    }
  }
}
