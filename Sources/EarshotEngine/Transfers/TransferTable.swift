import EarshotDomain
import EarshotModels
import EarshotStore
import FoundationEssentials

/// The `transfers` table.
struct TransferTable {
  private static let columns: SQL = """
    id, session, peer, source, created_at, summary, standing, state, transferred, path,
    finished_at, deadline, parting, is_uploading, is_open, details, content, kept_until, batch
    """

  private let connection: Connection

  init(_ connection: Connection) { self.connection = connection }

  func insert(_ record: TransferRecord) throws {
    try connection.run(
      """
      INSERT INTO transfers (\(Self.columns)) VALUES (
        \(record.id), \(record.session), \(record.peer), \(record.source?.encoded),
        \(record.createdAt), \(Self.changingValues(of: record)), \(record.content), NULL,
        \(record.batch))
      """)
  }

  /// `keptUntil` is written only as the transfer settles, so no later write undoes `stopKeeping`.
  func update(_ record: TransferRecord) throws {
    try connection.run(
      """
      UPDATE transfers SET
        (summary, standing, state, transferred, path, finished_at, deadline, parting,
         is_uploading, is_open, details) = (\(Self.changingValues(of: record))),
        kept_until = iif(finished_at IS NULL, \(record.keptUntil), kept_until)
      WHERE id = \(record.id)
      """)
  }

  func find(_ id: TransferID) throws -> TransferRecord? { try select("id = \(id)").first }

  func unsettled() throws -> [TransferRecord] {
    try select("state IN ('queued', 'running', 'paused') ORDER BY position")
  }

  func kept() throws -> [TransferRecord] { try select("kept_until IS NOT NULL") }

  func stopKeeping(_ id: TransferID) throws {
    try connection.run("UPDATE transfers SET kept_until = NULL WHERE id = \(id)")
  }

  /// Outgoing ones that are settled here, and whose receiver has not confirmed the outcome.
  func unconfirmed(with peer: PeerID) throws -> [TransferRecord] {
    try select(
      """
      is_open AND peer = \(peer) AND finished_at IS NOT NULL LIMIT \(TransferStore.maxLivePerPeer)
      """)
  }

  /// The transfer whose file is at `path`, if any is: a name is free again once its file is gone.
  /// Dates order only those of 0.2.0 and before, since the clock may have been set back.
  func latest(at path: String) throws -> TransferID? {
    try connection.value(
      """
      SELECT id FROM transfers LEFT JOIN settlings ON transfer = id WHERE path = \(path)
      ORDER BY settlings.position DESC, finished_at DESC LIMIT 1
      """)
  }

  func page(_ request: PageRequest, matching filter: TransferFilter, of app: AppName?) throws
    -> Page<Transfer>
  {
    try connection.page(
      request, of: "transfers", columns: Self.columns, within: .belongs(to: app),
      where: filter.condition
    ) { try Self.record(from: &$0).transfer }
  }

  /// Where the files and folders lie that came in one batch with `record`, oldest first.
  func paths(inBatchOf record: TransferRecord) throws -> [String] {
    let landed = try connection.rows(
      """
      SELECT id, path FROM transfers
      WHERE (batch = \(record.batch) OR id = \(record.id)) AND +session = \(record.session)
        AND peer = \(record.peer) AND path IS NOT NULL
      ORDER BY position
      """
    ) { try (id: $0.next(TransferID.self), path: $0.next(String.self)) }
    return try landed.filter { try latest(at: $0.path) == $0.id }.map(\.path)
  }

  /// The batch of the session's latest transfer, if that is an incoming one that has not ended by `date`.
  func openBatch(in session: SessionID, at date: Date) throws -> BatchID? {
    try select("session = \(session) ORDER BY position DESC LIMIT 1").first.flatMap {
      $0.direction == .incoming && $0.lifecycle.finishedAt ?? date >= date ? $0.batch : nil
    }
  }

  /// How an incoming transfer stands that has been deleted here. Nil if there was none.
  func outcome(ofDeleted id: TransferID, from peer: PeerID) throws -> TransferOutcome? {
    try connection.value(
      "SELECT has_arrived FROM tombstones WHERE id = \(id) AND sender = \(peer) AND kind = 'transfer'",
      as: Bool.self
    ).map { $0 ? .completed(nil) : .failed(.transferForgotten) }
  }

  private func select(_ condition: SQL) throws -> [TransferRecord] {
    try connection.rows("SELECT \(Self.columns) FROM transfers WHERE \(condition)", Self.record)
  }

  private static func changingValues(of record: TransferRecord) -> SQL {
    let life = record.lifecycle
    return """
      \(Stored(life.summary)), \(Stored(life.shared)), \(life.state.rawValue),
      \(record.transfer.transferred), \(life.path), \(life.finishedAt), \(life.deadline),
      \(life.drainCause.map(Stored.init)), \(life.isUploading), \(!life.isConfirmed),
      \(life.summary.details == .init() ? nil : Stored(life.summary.details))
      """
  }

  private static func record(from row: inout Row) throws -> TransferRecord {
    let (id, session, peer): (TransferID, SessionID, PeerID) = try (
      row.next(), row.next(), row.next()
    )
    let source = try row.next([UInt8]?.self).map(Source.init(encoded:))
    let createdAt: Date = try row.next()
    var summary: TransferSummary = try row.nextStored()
    let shared: SharedTransferState = try row.nextStored()
    let isRunning = try row.next(String.self) == Transfer.State.running.rawValue
    let (transferred, path): (Int64, String?) = try (row.next(), row.next())
    let (finishedAt, deadline): (Date?, RunningTime) = try (row.next(), row.next())
    let drainCause = try row.next(Stored<Failure>?.self)?.value
    let (isUploading, isOpen): (Bool, Bool) = try (row.next(), row.next())
    summary.details = try row.next(Stored<TransferSummary.Details>?.self)?.value ?? .init()
    let lifecycle = TransferLifecycle(
      source == nil ? .incoming : .outgoing, summary: summary,
      phase: shared.outcome.map { .settled($0, isConfirmed: !isOpen) }
        ?? (isRunning ? .running : .waiting),
      pause: shared.pause, isUploading: isUploading, deadline: deadline, drainCause: drainCause,
      path: path, finishedAt: finishedAt)
    return try TransferRecord(
      id: id, session: session, peer: peer, source: source, createdAt: createdAt,
      lifecycle: lifecycle, transferred: transferred, content: row.next(), keptUntil: row.next(),
      batch: row.next())
  }
}
