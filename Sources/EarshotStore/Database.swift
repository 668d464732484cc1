import EarshotIO
import EarshotModels

/// The gateway's SQLite database.
///
/// Writes run in the order in which they were asked for, and report back in that order once they
/// are synced. Those that wait together share one commit, and each is still all or nothing.
/// Reads have a connection and a thread of their own, so that a long search delays no message.
package final class Database: Sendable {
  package typealias Work<Value> = @Sendable (Connection) throws -> Value

  /// Does the work, and returns how to report it once the fate of the commit is known.
  private typealias Write = @Sendable (Connection) -> Report
  private typealias Report = @Network (_ commitError: StoreError?) -> Void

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
    reader = try Connection(path: path)
    try reader.runScript("PRAGMA query_only = ON")
  }

  /// Sees every write that has reported back, as one snapshot.
  package func read<Value: Sendable>(_ work: @escaping Work<Value>) async throws(Problem) -> Value {
    try await readerThread.run { [reader] () throws(Problem) in
      do {
        try reader.run("BEGIN")
        let result = Result { try work(reader) }
        try reader.run("COMMIT")
        return try result.get()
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
    let write: Write = { connection in
      let result = Result { try connection.atomically(work) }
      return { commitError in
        report((commitError.map { .failure($0) } ?? result).mapError(Problem.init(storing:)))
      }
    }
    let isFirst = waiting.withLock { waiting in
      waiting.append(write)
      return waiting.count == 1
    }
    if isFirst { writerThread.post { self.commitWaiting() } }
  }

  private func commitWaiting() {
    var writes = waiting.withLock { waiting in
      defer { waiting = [] }
      return waiting[...]
    }
    while !writes.isEmpty {
      var reports: [Report] = []
      var commitError: StoreError?
      do {
        try writer.run("BEGIN IMMEDIATE")
        // A full disk can undo the whole transaction. The writes after it get a new one.
        while writer.isInTransaction, let write = writes.popFirst() {
          reports.append(write(writer))
        }
        try writer.commit()
      } catch {
        commitError = error
        if reports.isEmpty { reports = writes.popFirst().map { [$0(writer)] } ?? [] }
      }
      Network.post { [reports, commitError] in
        for report in reports { report(commitError) }
      }
    }
  }
}

extension Connection {
  fileprivate func atomically<Value>(_ work: (Connection) throws -> Value) throws -> Value {
    guard isInTransaction else { throw StoreError.failed("no transaction could begin") }
    try run("SAVEPOINT one")
    do {
      let value = try work(self)
      try run("RELEASE one")
      return value
    } catch {
      if isInTransaction { try runScript("ROLLBACK TO one; RELEASE one") }
      throw error
    }
  }

  fileprivate func commit() throws(StoreError) {
    guard isInTransaction else { throw lastError ?? .failed("the transaction was undone") }
    do {
      try run("COMMIT")
    } catch {
      if isInTransaction { try run("ROLLBACK") }
      throw error
    }
  }
}
