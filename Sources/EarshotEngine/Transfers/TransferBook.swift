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

  let database: Database
  let emit: @Network (Event) -> Void
  private var live: [TransferID: LiveTransfer] = [:]
  private var loads: [Direction: [PeerID: Int]] = [:]
  private var lastRank = 0
  private let settling = Waiters<TransferID>()

  init(database: Database, emit: @escaping @Network (Event) -> Void) {
    self.database = database
    self.emit = emit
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

  func change(_ transfer: LiveTransfer, _ edit: (inout TransferRecord) -> Void) {
    var edited = transfer.record
    edit(&edited)
    guard edited != transfer.record else { return }
    save([(transfer, edited)]) { problem in
      if let problem { Log.error("Cannot save the transfer \(transfer.id): \(problem)") }
    }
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
    let problem = await withCheckedContinuation { continuation in
      save(edits, alongside: work) { continuation.resume(returning: $0) }
    }
    if let problem { throw problem }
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
    settling.wake(transfer.id)
  }

  private func save(
    _ edits: [(LiveTransfer, TransferRecord)],
    alongside work: @escaping Database.Work<Void> = { _ in },
    then report: @escaping @Network (Problem?) -> Void
  ) {
    for (transfer, edited) in edits {
      transfer.record = edited
      if edited.state != .completed {
        transfer.record.transferred = transfer.progress.withLock { $0 }
      }
    }
    let records = edits.map(\.0.record)
    database.write { connection in
      for record in records { try TransferTable(connection).update(record) }
      try work(connection)
    } then: { result in
      let problem: Problem? = if case .failure(let problem) = result { problem } else { nil }
      for ((transfer, _), record) in zip(edits, records) {
        self.announce(record, of: transfer, isStored: problem == nil)
      }
      report(problem)
    }
    for (transfer, _) in edits { onChange(transfer) }
  }

  /// A change that the store refused is announced all the same, since it has taken effect. Its
  /// transfer stays live, so that the stored record is not taken for the truth.
  private func announce(_ record: TransferRecord, of transfer: LiveTransfer, isStored: Bool) {
    guard live[record.id] === transfer else { return }
    let before = transfer.saved
    transfer.saved = record
    if record.state != before.state || record.summary != before.summary {
      emit(.transferUpdated(transfer.transfer))
    }
    onSaved(transfer, before)
    guard record.isSettled else { return }
    if isStored, record == transfer.record { retire(transfer) }
    settling.wake(record.id)
  }
}

extension TransferSummary {
  /// How many transfers it counts as, by the room that it takes in memory and on the control link.
  var load: Int { 1 + (name.bytes.count + skipped.byteCount) / 256 }
}
