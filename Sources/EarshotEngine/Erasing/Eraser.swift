import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Makes a deletion final: afterwards no file of the data folder holds what was deleted, and the
/// disk has the room back. It works on a full disk too.
@Network
final class Eraser {
  private static let sliceRows = 256
  /// How long it waits for the downloads disk, which may hang.
  private static let cleanUpTimeout = Duration.seconds(5)

  private let database: Database
  private let runtime: Runtime
  private let ballast: Ballast
  /// The thread that removes the spool's files.
  private let disk: any WorkQueue
  private let retryTimer: OneShotTimer
  private var underWay = 0
  /// Why the files still hold something that was deleted.
  private var purgeFailure: Failure?

  init(database: Database, folder: DataFolder, disk: any WorkQueue, runtime: Runtime) {
    self.database = database
    self.runtime = runtime
    self.disk = disk
    ballast = Ballast(folder: folder.directory)
    retryTimer = OneShotTimer(runtime)
  }

  /// Finishes what a crash cut off. Call it before any session is loaded.
  func recover() async {
    do {
      let (sessions, unpurged) = try await database.read {
        try (ErasureTable(connection: $0).interrupted(), ErasureTable(connection: $0).unpurged())
      }
      guard !sessions.isEmpty || unpurged != nil else { return }
      for session in sessions {
        try await deleteHistory(of: session)
        try await database.write { try ErasureTable(connection: $0).deleteSession(session) }
      }
      try await purge()
    } catch {
      Log.error("Cannot finish erasing: \(error)")
    }
  }

  func takeBallast() { disk.post(ballast.take) }

  /// Runs `delete`, and then clears the files of what it has deleted. A database of 0.2.0 that
  /// could not be rebuilt so far is tried again if `rebuilding`, which holds up all writes.
  func erase(rebuilding: Bool = true, _ delete: () async throws(Failure) -> Void)
    async throws(Failure)
  {
    underWay += 1
    await disk.run(ballast.release)
    var failure: Failure?
    do {
      try await delete()
      try await purge(rebuilding: rebuilding)
    } catch {
      failure = error
    }
    underWay -= 1
    if underWay == 0 { await disk.run(ballast.take) }
    if let failure { throw failure }
  }

  /// Deletes a session's messages and transfers. Once it has begun, `recover` deletes the rest
  /// and the session.
  func deleteHistory(of session: SessionID) async throws(Failure) {
    try await inSlices { limit async throws(Failure) in
      try await database.write {
        try ErasureTable(connection: $0).deleteSlice(of: session, limit: limit)
      }
    }
  }

  /// Has `deleteSlice` delete up to so many rows in one write, until it says that none is left. Chat
  /// goes on between the writes, and a full disk makes them smaller.
  func inSlices(_ deleteSlice: (_ limit: Int) async throws(Failure) -> Bool) async throws(Failure) {
    var limit = Self.sliceRows
    var hasMore = true
    while hasMore {
      do {
        hasMore = try await deleteSlice(limit)
        limit = min(2 * limit, Self.sliceRows)
      } catch {
        guard error.kind == .noSpace, limit > 1 else { throw error }
        try await database.checkpoint()
        limit = max(1, limit / 16)
      }
    }
    // The log may have taken all the room that there was.
    try await database.checkpoint()
  }

  /// Waits until `cleanUp` has removed what had arrived of transfers, but not for a disk that hangs.
  func waitForCleanUp(_ cleanUp: @escaping @Network () async -> Void) async {
    let ended = Waiters<Bool>(runtime)
    var hasEnded = false
    runtime.spawn {
      await cleanUp()
      hasEnded = true
      ended.wake(true)
    }
    await ended.wait(for: true, atMost: Self.cleanUpTimeout) { hasEnded }
  }

  var checks: [Diagnostics.Check] {
    let unfinished = purgeFailure.map {
      Diagnostics.Check(
        topic: .disk, status: .error, code: "erasure_unfinished",
        summary: "The database's files still hold something that was erased.", advice: $0.detail)
    }
    let notRebuilt = Diagnostics.Check(
      topic: .disk, status: .warning, code: "database_not_rebuilt",
      summary:
        "The database is in an earlier version's form, which keeps traces of erased history.",
      advice: "Free as much space as earshot.db takes, close other programs that have it open, "
        + "and restart the gateway.")
    return [unfinished, database.needsRebuild ? notRebuilt : nil].compactMap { $0 }
  }

  private func purge(rebuilding: Bool = true) async throws(Failure) {
    // An empty job is a barrier: the spool's files are gone when it has run.
    await disk.run {}
    do {
      let (sessions, unpurged) = try await database.write { connection in
        let table = ErasureTable(connection: connection)
        try table.clearOrphanedStagings()
        return try (table.deleted(), table.unpurged())
      }
      try await database.purge(rebuilding: rebuilding)
      try await database.write {
        try ErasureTable(connection: $0).end(sessions)
        try ErasureTable(connection: $0).markPurged(unpurged)
      }
      purgeFailure = nil
    } catch {
      purgeFailure = error
      retryTimer.set(after: .seconds(30)) { [self] in retryPurge() }
      throw Failure(
        error.code,
        "It is deleted, but the database's files still hold it. \(error.detail) "
          + "The gateway keeps trying.", kind: error.kind)
    }
  }

  private func retryPurge() {
    runtime.spawn { [self] in
      do { try await erase {} } catch { Log.warning("\(error)") }
    }
  }
}
