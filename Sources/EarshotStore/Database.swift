import EarshotModels
import EarshotRuntime
import EarshotSystem

/// The gateway's SQLite database.
///
/// Writes run in the order in which they were asked for, and report back in that order once they
/// are synced. Those that wait together share one commit, and each is still all or nothing.
/// A write may be run again if its group fails, so it must change nothing but the database.
/// Reads have a connection and a thread of their own, so that a long search delays no message.
package final class Database: Sendable {
  package typealias Work<Value> = @Sendable (Connection) throws -> Value

  private typealias Report = @Network () -> Void

  private struct Write {
    /// Does the work, and returns how to report it. It throws if the transaction must not go on.
    let run: @Sendable (Connection) throws -> Report
    let fail: @Network (any Error) -> Void
  }

  private struct Observer {
    let table: String
    let run: @Sendable (Connection) throws -> Report
  }

  package let clock: StoredClock

  private let path: String
  private let writer: Connection
  /// The lock lets the writer's thread close it for a `Rebuild`.
  private let reader: Locked<Connection>
  private let writerThread: any WorkQueue
  private let readerThread: any WorkQueue
  private let waiting = Locked<[Write]>([])
  private let observer = Locked<Observer?>(nil)
  private let isLegacy = Locked(false)
  /// The page count after the last commit, if it is known. It is cached because SQLite compiles
  /// `PRAGMA page_count` anew each time.
  private let committedPages = Locked<Int64?>(nil)

  /// Opens the database, and brings its tables up to date. One that it cannot use is left as it is.
  package init(path: String, runtime: Runtime) throws(StoreError) {
    writerThread = runtime.worker(named: "store-write")
    readerThread = runtime.worker(named: "store-read")
    self.path = path
    clock = StoredClock(runtime)
    writer = try Connection(path: path)
    reader = Locked(try Connection(path: path))
    let pending = try Migration.pending(in: writer)
    if try writer.pageCount == 0 { try writer.runScript("PRAGMA auto_vacuum = FULL") }
    if try writer.shrinksByItself { try configure(reader.withLock { $0 }) } else { try rebuild() }
    try Migration.apply(pending, to: writer)
    try writer.syncRecoveredLog()
    try clock.resume(from: writer)
  }

  /// Whether a version up to 0.2.0 made the file, and it could not be rebuilt so far.
  package var needsRebuild: Bool { isLegacy.withLock { $0 } }

  /// Call it when no read or write is under way. Later ones fail.
  package func close() {
    reader.withLock { $0.close() }
    writer.close()
  }

  /// Sees every write that has reported back, as one snapshot.
  package func read<Value: Sendable>(_ work: @escaping Work<Value>) async throws(Failure) -> Value {
    try await readerThread.run { [reader] () throws(Failure) in
      do {
        return try reader.withLock { reader in
          try reader.transaction("BEGIN") { try work(reader) }
        }
      } catch {
        throw Failure(storing: error)
      }
    }
  }

  /// Returns once the change is on disk. If `work` throws, nothing of it is kept.
  @discardableResult
  package func write<Value: Sendable>(_ work: @escaping Work<Value>) async throws(Failure) -> Value
  {
    try await withCheckedContinuation { continuation in
      write(work) { continuation.resume(returning: $0) }
    }.get()
  }

  /// Queues `work` at once, for callers that cannot await or that rely on the order of reports.
  package func write<Value: Sendable>(
    _ work: @escaping Work<Value>, then report: @escaping @Network (Result<Value, Failure>) -> Void
  ) {
    let write = Write { connection in
      let result = try connection.attempt(work)
      return { report(result.mapError(Failure.init(storing:))) }
    } fail: {
      report(.failure(Failure(storing: $0)))
    }
    let isFirst = waiting.withLock { waiting in
      waiting.append(write)
      return waiting.count == 1
    }
    if isFirst { writerThread.post { self.commitWaiting() } }
  }

  /// Runs `work` at the end of each transaction that changes `table`, which must have row IDs. Its
  /// result is reported before those of the transaction's writes. There is one observer at a time.
  package func observeCommits<Value: Sendable>(
    changing table: String, _ work: @escaping Work<Value>,
    then report: @escaping @Network (Value) -> Void
  ) {
    observer.withLock {
      $0 = Observer(table: table) { connection in
        let value = try work(connection)
        return { report(value) }
      }
    }
  }

  /// Moves the log into the database file, so that later writes can use the log's room again.
  package func checkpoint() async throws(Failure) {
    await readerThread.run {}
    try await onWriterThread { [writer] in try writer.runScript("PRAGMA wal_checkpoint(PASSIVE)") }
  }

  /// Leaves nothing in the files of the rows that have been deleted, and cuts the files to size.
  package func purge(rebuilding: Bool = true) async throws(Failure) {
    try await onWriterThread { if rebuilding, self.needsRebuild { try self.rebuild() } }
    // Each try holds up writes for a tenth of a second at most, and comes after the reads under way.
    for _ in 0..<50 {
      await readerThread.run {}
      if try await onWriterThread({ [writer] in try writer.emptyLog() }) { return }
    }
    throw Failure(storing: StoreError.beingRead)
  }

  private func onWriterThread<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value)
    async throws(Failure) -> Value
  {
    do { return try await writerThread.run(work) } catch { throw Failure(storing: error) }
  }

  private func rebuild() throws(StoreError) {
    isLegacy.withLock { $0 = true }
    committedPages.withLock { $0 = nil }
    try reader.withLock { reader throws(StoreError) in
      for connection in [reader, writer] { connection.close() }
      Rebuild.run(onDatabaseAt: path)
      for connection in [writer, reader] { try connection.open() }
      try configure(reader)
    }
    let shrinks = try writer.shrinksByItself
    isLegacy.withLock { $0 = !shrinks }
  }

  private func configure(_ reader: Connection) throws(StoreError) {
    try writer.runScript(
      """
      PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
      PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
      PRAGMA max_page_count = \(PageScrubber.maxPageCount);
      """)
    try reader.runScript("PRAGMA query_only = ON")
  }

  private func commitWaiting() {
    let writes = waiting.withLock { waiting in
      defer { waiting = [] }
      return waiting
    }
    commit(writes[...])
  }

  /// A group that fails is halved until the write that is to blame stands alone. A savepoint for
  /// each write would do the same, at the price of a copy of every page that it changes.
  private func commit(_ writes: ArraySlice<Write>) {
    do {
      var savedTime: RunningTime?
      var finalPages: Int64?
      let reports = try writer.transaction("BEGIN IMMEDIATE") {
        let changesBefore = writer.changeCount
        let pagesBefore = try committedPages.withLock { $0.take() } ?? writer.pageCount
        let reports = try writes.map { try $0.run(writer) }
        guard writer.changeCount != changesBefore else { return reports }
        if clock.isDue { savedTime = try clock.save(in: writer) }
        // So the log can always be emptied, which erasing on a full disk depends on.
        let pages = try writer.pageCount
        if pages > pagesBefore { try writer.allocate(pages: pages) }
        // Free pages are cut off by the commit.
        if try writer.value("PRAGMA freelist_count") == 0 { finalPages = pages }
        guard let observer = observer.withLock({ $0 }), writer.takeChanges(to: observer.table)
        else { return reports }
        return try [observer.run(writer)] + reports
      }
      savedTime.map(clock.noteCommitted)
      committedPages.withLock { $0 = finalPages }
      Network.post { for report in reports { report() } }
    } catch {
      guard writes.count > 1 else { return Network.post { writes.first?.fail(error) } }
      commit(writes.prefix(writes.count / 2))
      commit(writes.dropFirst(writes.count / 2))
    }
  }
}

extension Connection {
  fileprivate var shrinksByItself: Bool {
    get throws(StoreError) { try value("PRAGMA auto_vacuum") == 1 }
  }

  /// Returns false if a reader is in the way.
  fileprivate func emptyLog() throws(StoreError) -> Bool {
    try runScript("PRAGMA busy_timeout = 100")
    let isBusy = Result { () throws(StoreError) -> Bool? in
      try value("PRAGMA wal_checkpoint(TRUNCATE)")
    }
    // Cached pages have not been through the `PageScrubber`, and must not reach the log again.
    try runScript("PRAGMA busy_timeout = 5000; PRAGMA shrink_memory")
    return try isBusy.get() == false
  }

  /// Returns `work`'s error as a result if it has changed nothing, so that the transaction can go on.
  fileprivate func attempt<Value>(
    _ work: (Connection) throws -> Value
  ) throws -> Result<Value, any Error> {
    let changesBefore = changeCount
    do {
      return .success(try work(self))
    } catch {
      guard isInTransaction, changeCount == changesBefore else { throw error }
      return .failure(error)
    }
  }

  /// A commit that a kill cut off before its sync is found in the log all the same, and may then be
  /// acknowledged by a transaction that syncs nothing. A checkpoint starts by syncing the log.
  fileprivate func syncRecoveredLog() throws(StoreError) {
    do {
      try runScript("PRAGMA wal_checkpoint(PASSIVE)")
    } catch {
      guard error == .diskFull else { throw error }
    }
  }
}
