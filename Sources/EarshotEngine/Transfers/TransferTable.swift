import EarshotModels
import EarshotProtocol
import EarshotStore

/// The `transfers` table.
struct TransferTable {
  private static let columns: SQL = """
    id, session, peer, source, created_at, summary, standing, state, transferred, path,
    finished_at, deadline, parting, is_uploading, is_open
    """

  private let connection: Connection

  init(_ connection: Connection) { self.connection = connection }

  func insert(_ record: TransferRecord) throws {
    try connection.run(
      """
      INSERT INTO transfers (\(Self.columns)) VALUES (
        \(record.id), \(record.session), \(record.peer), \(record.source?.wireBytes),
        \(record.createdAt), \(Self.changingValues(of: record)))
      """)
  }

  func update(_ record: TransferRecord) throws {
    try connection.run(
      """
      UPDATE transfers SET
        (summary, standing, state, transferred, path, finished_at, deadline, parting,
         is_uploading, is_open) = (\(Self.changingValues(of: record)))
      WHERE id = \(record.id)
      """)
  }

  func find(_ id: TransferID) throws -> TransferRecord? { try select("id = \(id)").first }

  func unsettled() throws -> [TransferRecord] {
    try select("state IN ('queued', 'running', 'paused') ORDER BY position")
  }

  /// Those that were given up here, and whose receiver may not know, or may have them whole.
  func unconfirmed(with peer: PeerID) throws -> [TransferRecord] {
    try select(
      """
      is_open AND peer = \(peer) AND finished_at IS NOT NULL LIMIT \(TransferBook.mostLivePerPeer)
      """)
  }

  /// The transfer whose file is at `path`, if any is: a name is free again once its file is gone.
  func lastToLand(at path: String) throws -> TransferID? {
    try connection.value(
      "SELECT id FROM transfers WHERE path = \(path) ORDER BY finished_at DESC LIMIT 1")
  }

  func page(
    _ request: PageRequest, session: SessionID?, state: Transfer.State?
  ) throws -> Page<Transfer> {
    let inSession: SQL = session.map { "session = \($0)" } ?? "1"
    let inState: SQL = state.map { "state = \($0.rawValue)" } ?? "1"
    return try connection.page(
      request, of: "transfers", columns: Self.columns, where: "\(inSession) AND \(inState)"
    ) { try Self.record(from: &$0).transfer }
  }

  private func select(_ condition: SQL) throws -> [TransferRecord] {
    try connection.rows("SELECT \(Self.columns) FROM transfers WHERE \(condition)", Self.record)
  }

  private static func changingValues(of record: TransferRecord) -> SQL {
    """
    \(record.summary.wireBytes), \(record.standing.wireBytes), \(record.state.rawValue),
    \(record.transferred), \(record.path), \(record.finishedAt), \(record.deadline),
    \(record.parting?.wireBytes), \(record.isUploading), \(!record.isSettled || !record.isConfirmed)
    """
  }

  private static func record(from row: inout Row) throws -> TransferRecord {
    try TransferRecord(
      id: row.next(), session: row.next(), peer: row.next(),
      source: row.next([UInt8]?.self).map(Source.init(wireBytes:)), createdAt: row.next(),
      summary: TransferSummary(wireBytes: row.next()),
      standing: TransferStanding(wireBytes: row.next()),
      isRunning: row.next(String.self) == Transfer.State.running.rawValue, transferred: row.next(),
      path: row.next(), finishedAt: row.next(), deadline: row.next(),
      parting: row.next([UInt8]?.self).map(Failure.init(wireBytes:)), isUploading: row.next(),
      hasHeardOutcome: !row.next(Bool.self))
  }
}
