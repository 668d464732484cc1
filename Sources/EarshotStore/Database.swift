import EarshotIO
import EarshotModels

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

  private let writer: Connection
  private let reader: Connection
  private let writerThread = Worker(named: "store-write")
  private let readerThread = Worker(named: "store-read")
  private let waiting = Locked<[Write]>([])

  /// Opens the database, and brings its tables up to date. One that it cannot use is left as it is.
  package init(path: String) throws(StoreError) {
    writer = try Connection(path: path)
    let pending = try Migration.pending(in: writer)
    try writer.runScript(
      """
      PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
      PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY;
      """)
    try Migration.apply(pending, to: writer)
    try writer.syncRecoveredLog()
    reader = try Connection(path: path)
    try reader.runScript("PRAGMA query_only = ON")
  }

  /// Sees every write that has reported back, as one snapshot.
  package func read<Value: Sendable>(_ work: @escaping Work<Value>) async throws(Problem) -> Value {
    try await readerThread.run { [reader] () throws(Problem) in
      do {
        return try reader.transaction("BEGIN") { try work(reader) }
      } catch {
        throw Problem(storing: error)
      }
    }
  }

  /// Returns once the change is on disk. If `work` throws, nothing of it is kept.
  @discardableResult
  package func write<Value: Sendable>(_ work: @escaping Work<Value>) async throws(Problem) -> Value
  {
    try await withCheckedContinuation { continuation in
      write(work) { continuation.resume(returning: $0) }
    }.get()
  }

  /// For state that is already changed in memory, and whose caller has nobody to tell of a failure.
  package func save(_ what: String, _ work: @escaping Work<Void>) {
    write(work) { result in
      if case .failure(let problem) = result { Log.error("Cannot save \(what): \(problem)") }
    }
  }

  /// Queues `work` at once, for callers that cannot await or that rely on the order of reports.
  package func write<Value: Sendable>(
    _ work: @escaping Work<Value>, then report: @escaping @Network (Result<Value, Problem>) -> Void
  ) {
    let write = Write { connection in
      let result = try connection.attempt(work)
      return { report(result.mapError(Problem.init(storing:))) }
    } fail: {
      report(.failure(Problem(storing: $0)))
    }
    let isFirst = waiting.withLock { waiting in
      waiting.append(write)
      return waiting.count == 1
    }
    if isFirst { writerThread.post { self.commitWaiting() } }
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
      let reports = try writer.transaction("BEGIN IMMEDIATE") {
        try writes.map { try $0.run(writer) }
      }
      Network.post { for report in reports { report() } }
    } catch {
      guard writes.count > 1 else { return Network.post { writes.first?.fail(error) } }
      commit(writes.prefix(writes.count / 2))
      commit(writes.dropFirst(writes.count / 2))
    }
  }
}

extension Connection {
  /// An error that leaves nothing to undo is a result like any other.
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
