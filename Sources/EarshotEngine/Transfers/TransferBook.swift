import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Holds the live transfers, saves each change, and announces it once it is on disk.
@Network
final class TransferBook {
  /// In each direction. An offer with a long list of skipped entries counts as several.
  nonisolated static let mostLivePerPeer = 10_000

  /// Called at once when a transfer is added or its record changes.
  var onChange: (LiveTransfer) -> Void = { _ in }
  /// Called when `saved` has moved on from `before`.
  var onSaved: (LiveTransfer, _ before: TransferRecord) -> Void = { _, _ in }
  /// Called when a transfer's outcome is on disk, or its row has been erased.
  var onRetire: (LiveTransfer) -> Void = { _ in }

  let database: Database
  let emit: @Network (Event) -> Void
  private var live: [TransferID: LiveTransfer] = [:]
  private var loads: [Direction: [PeerID: Int]] = [:]
  private var lastRank = 0
  private let settling = Waiters<TransferID>()
  private let arrears = Arrears<TransferID>(of: "transfer")

  init(database: Database, emit: @escaping @Network (Event) -> Void) {
    self.database = database
    self.emit = emit
    arrears.saveAgain = { [unowned self] ids in
      save(ids.compactMap { live[$0] }.map { ($0, $0.record) })
    }
  }

  subscript(id: TransferID) -> LiveTransfer? { live[id] }

  /// Oldest first.
  func all(where matches: (TransferRecord) -> Bool = { _ in true }) -> [LiveTransfer] {
    live.values.filter { matches($0.record) }.sorted { $0.rank < $1.rank }
  }

  /// Those of them that exist, as callers see them.
  func find(_ ids: [TransferID]) async throws(Problem) -> [Transfer] {
    let known = ids.compactMap { live[$0]?.transfer }
    guard known.count < ids.count else { return known }
    let stored = try await database.read { try ids.compactMap(TransferTable($0).find) }
    return stored.map { live[$0.id]?.transfer ?? $0.transfer }
  }

  func room(with peer: PeerID, _ direction: Direction) -> Int {
    Self.mostLivePerPeer - (loads[direction]?[peer] ?? 0)
  }

  /// Takes in a record that is stored already.
  @discardableResult
  func adopt(_ record: TransferRecord) -> LiveTransfer {
    lastRank += 1
    let transfer = LiveTransfer(record, rank: lastRank)
    live[record.id] = transfer
    loads[record.direction, default: [:]][record.peer, default: 0] += record.summary.load
    onChange(transfer)
    return transfer
  }

  /// `tidy` runs once the change is on disk, and before anyone hears of it.
  func change(
    _ transfer: LiveTransfer, tidying tidy: (@Network () async -> Void)? = nil,
    _ edit: (inout TransferRecord) -> Void
  ) {
    var edited = transfer.record
    edit(&edited)
    guard edited != transfer.record else { return }
    save([(transfer, edited)], tidying: tidy)
  }

  /// Returns once the edits are on disk, in one commit with `work`.
  func commit(
    _ transfers: [LiveTransfer], alongside work: @escaping Database.Work<Void> = { _ in },
    _ edit: (inout TransferRecord) -> Void
  ) async throws(Problem) {
    let edits = transfers.map { transfer in
      var edited = transfer.record
      edit(&edited)
      return (transfer, edited)
    }
    try await withCheckedContinuation { continuation in
      save(edits, alongside: work, then: { continuation.resume(returning: $0) })
    }.get()
  }

  func fail(_ transfer: LiveTransfer, _ failure: Failure) {
    if !transfer.isLanding { change(transfer) { $0.settle(.failed(failure)) } }
  }

  /// Returns once the transfer's outcome is saved, or the time is up.
  func waitUntilSettled(_ id: TransferID, atMost limit: Duration) async {
    await settling.wait(for: id, atMost: limit) { live[id]?.saved.isSettled ?? true }
  }

  /// Drops a transfer whose row has been erased.
  func forget(_ transfer: LiveTransfer) {
    let before = transfer.saved
    transfer.record.settle(.failed(.transferForgotten))
    transfer.saved = transfer.record
    onChange(transfer)
    onSaved(transfer, before)
    retire(transfer)
  }

  private func retire(_ transfer: LiveTransfer) {
    guard live.removeValue(forKey: transfer.id) != nil else { return }
    let record = transfer.record
    loads[record.direction]?[record.peer]? -= record.summary.load
    arrears.drop(transfer.id)
    onRetire(transfer)
    settling.wake(transfer.id)
  }

  private func save(
    _ edits: [(LiveTransfer, TransferRecord)],
    alongside work: @escaping Database.Work<Void> = { _ in },
    tidying tidy: (@Network () async -> Void)? = nil,
    then report: @escaping @Network (Result<Void, Problem>) -> Void = { _ in }
  ) {
    for (transfer, edited) in edits {
      transfer.record = edited
      if edited.state != .completed {
        transfer.record.transferred = transfer.progress.withLock { $0 }
      }
    }
    let records = edits.map(\.0.record)
    func conclude(_ result: Result<Void, Problem>) {
      for ((transfer, _), record) in zip(edits, records) { announce(record, of: transfer, result) }
      report(result)
    }
    database.write { connection in
      for record in records { try TransferTable(connection).update(record) }
      try work(connection)
    } then: { result in
      guard let tidy, case .success = result else { return conclude(result) }
      Task {
        await tidy()
        conclude(result)
      }
    }
    for (transfer, _) in edits { onChange(transfer) }
  }

  /// A change that the store refused is announced all the same, since it has taken effect. Its
  /// transfer stays live until the store has caught up, so that the old row is not taken for true.
  private func announce(
    _ record: TransferRecord, of transfer: LiveTransfer, _ result: Result<Void, Problem>
  ) {
    guard live[record.id] === transfer else { return }
    arrears.note(result, for: record.id)
    let before = transfer.saved
    transfer.saved = record
    if record.state != before.state || record.summary != before.summary {
      emit(.transferUpdated(transfer.transfer))
    }
    onSaved(transfer, before)
    guard record.isSettled else { return }
    if case .success = result, record == transfer.record { retire(transfer) }
    settling.wake(record.id)
  }
}

extension TransferSummary {
  /// How many transfers it counts as, by the room that it takes in memory and on the control link.
  var load: Int { 1 + (name.bytes.count + skipped.byteCount) / 256 }
}
