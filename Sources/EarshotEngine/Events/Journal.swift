import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// An event as the engine hands it out.
package struct Announcement: Sendable {
  package let event: Event
  /// Whose feed it is for; nil for the owner's.
  package let app: AppName?
  /// Whether the `Journal` can give it again.
  package let isJournaled: Bool
  /// What of the `Journal` has been announced in that feed, this event included.
  package let bookmark: Bookmark
}

/// The events that outlive a restart: each received message and each transfer's settling, in the
/// order of their commits. They are read back from history, so erasing that erases them.
///
/// Every event of the engine passes through it, and is handed on with a `Bookmark`.
@Network
package final class Journal {
  package struct Filter: Sendable {
    package let names: Set<Event.Name>
    package let session: SessionID?
    package let app: AppName?

    package init(names: Set<Event.Name>, session: SessionID?, app: AppName?) {
      self.app = app
      self.names = names
      self.session = session
    }
  }

  package struct Page: Sendable {
    package let entries: [(position: Int64, event: Event)]
    /// The last position that it covers.
    package let last: Int64
  }

  /// All that earlier runs committed.
  package let start: Bookmark
  /// False if the gateway started with no open session, so that no peer had anything queued for it.
  package let hadOpenSessions: Bool

  private let database: Database
  private let runtime: Runtime
  private let startedAt: Instant
  private let emit: @Network (Announcement) -> Void
  /// The settlings that are committed and not yet announced.
  private var pending: [TransferID: JournalTable.Settling] = [:]
  private var heads: [AppName?: Bookmark] = [:]

  init(
    of gateway: PeerID, database: Database, retries: SaveRetryQueue, runtime: Runtime,
    emit: @escaping @Network (Announcement) -> Void
  ) async throws(Failure) {
    self.database = database
    self.runtime = runtime
    self.emit = emit
    startedAt = runtime.now
    let (position, lastRun, hasOpenSessions) = try await database.read { connection in
      let table = JournalTable(connection: connection)
      return try (table.lastPosition(), table.lastRun(), table.hasOpenSessions())
    }
    hadOpenSessions = hasOpenSessions
    let run = max(runtime.date.milliseconds, lastRun + 1)
    start = Bookmark(gateway: String(gateway.rawValue.prefix(8)), run: run, last: position)
    retries.write("the start of this run") { [start] in
      try JournalTable(connection: $0).recordRun(startingAt: start)
    } then: {
    }
    followSettlings()
  }

  /// How long the gateway has run.
  package var uptime: Duration { runtime.now - startedAt }

  /// All that has been announced to the app, or for nil to the owner. Others' traffic does not move it.
  package func head(of app: AppName?) -> Bookmark { heads[app] ?? start }

  // MARK: Announcing

  func announce(_ event: Event, to app: AppName?) {
    var isJournaled = false
    if case .transferUpdated(let transfer) = event, pending[transfer.id]?.state == transfer.state {
      markAnnounced(transfer.id)
      isJournaled = true
    }
    emit(Announcement(event: event, app: app, isJournaled: isJournaled, bookmark: head(of: app)))
  }

  func announce(received message: Message, at position: Int64, to app: AppName?) {
    advanceHead(of: app, to: position)
    emit(
      Announcement(
        event: .messageReceived(message), app: app, isJournaled: true, bookmark: head(of: app)))
  }

  /// Moves the head past the transfer's settling, without an event. That is all that is left to do
  /// for an outcome which the database refused at first, since it was announced then.
  func markAnnounced(_ transfer: TransferID) {
    guard let settling = pending.removeValue(forKey: transfer) else { return }
    advanceHead(of: settling.app, to: settling.position)
  }

  private func advanceHead(of app: AppName?, to position: Int64) {
    heads[app, default: start].insert(
      position, skipping: pending.values.lazy.filter { $0.app == app }.map(\.position))
  }

  private func followSettlings() {
    let seen = Locked(start.last)
    database.observeCommits(changing: "settlings") {
      try JournalTable(connection: $0).settlings(after: seen.withLock { $0 })
    } then: { [weak self] settlings in
      // The next commit can come before this report, and then finds the same ones again.
      for settling in settlings where settling.position > seen.withLock({ $0 }) {
        self?.pending[settling.transfer] = settling
        seen.withLock { $0 = settling.position }
      }
    }
  }

  // MARK: Reading back

  /// The first entries in `range`.
  package func page(of range: ClosedRange<Int64>, matching filter: Filter) async throws(Failure)
    -> Page
  {
    try await database.read { try JournalTable(connection: $0).page(of: range, matching: filter) }
  }

  /// Where a reader goes on that has a bookmark of another run. Nil if it is not of this gateway.
  ///
  /// A data folder that was restored from a backup uses positions a second time. So a bookmark counts
  /// only up to where the next run started.
  package func resume(from earlier: Bookmark) async throws(Failure) -> Bookmark? {
    guard earlier.gateway == start.gateway else { return nil }
    let next = earlier.run < start.run ? try await firstRun(in: earlier.run + 1..<start.run) : nil
    return bookmark(at: min(earlier.last, next ?? start.last), gaps: earlier.gaps)
  }

  /// The position at which the database was upgraded from 0.2.0 or earlier. Nil if it never was.
  package func upgrade() async throws(Failure) -> Bookmark? {
    guard try await firstRun(in: 0..<1) != nil else { return nil }
    return try await resume(from: Bookmark(gateway: start.gateway, run: 0, last: .max))
  }

  /// Where the first of the earlier runs began that started within the last `time`, if any did.
  package func earlierStart(within time: Duration) async throws(Failure) -> Bookmark? {
    let end = min(start.run, runtime.date.milliseconds)
    let from = (runtime.date + (.zero - time)).milliseconds
    guard uptime < time, from < end else { return nil }
    return try await firstRun(in: from..<end).map { bookmark(at: $0) }
  }

  private func bookmark(at position: Int64, gaps: [Int64] = []) -> Bookmark {
    Bookmark(gateway: start.gateway, run: start.run, last: position, gaps: gaps)
  }

  private func firstRun(in times: Range<Int64>) async throws(Failure) -> Int64? {
    try await database.read { try JournalTable(connection: $0).firstRun(in: times) }
  }
}
