import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import FoundationEssentials

/// Holds the live transfers, feeds their lifecycles, saves each change, and announces it once it is
/// on disk.
@Network
final class TransferStore {
  /// In each direction. An offer with a long list of skipped entries counts as several.
  nonisolated static let maxLivePerPeer = 10_000
  /// The same for each app. It is lower, since a new link carries the offers of all apps at once.
  private static let maxLivePerAppAndPeer = 2000

  private let context: EngineContext
  private let settling: Waiters<TransferID>
  private var live: [TransferID: LiveTransfer] = [:]
  private var quotaUsed: [Direction: Tally<Flow>] = [:]
  /// Those whose latest write the database has refused.
  private var refused: Set<TransferID> = []
  private var lastRank = 0

  init(_ context: EngineContext) {
    self.context = context
    settling = Waiters(context.runtime)
  }

  /// To the millisecond, as it is stored.
  var now: Date { Date(milliseconds: context.runtime.date.milliseconds) }
  var runningTime: RunningTime { context.runningTime }

  subscript(id: TransferID) -> LiveTransfer? { live[id] }

  /// Oldest first.
  func all(where matches: (TransferRecord) -> Bool = { _ in true }) -> [LiveTransfer] {
    live.values.filter { matches($0.record) }.sorted { $0.rank < $1.rank }
  }

  /// Those of them that exist, as callers see them.
  func find(_ ids: [TransferID]) async throws(Failure) -> [Transfer] {
    let known = ids.compactMap { live[$0]?.transfer }
    guard known.count < ids.count else { return known }
    let stored = try await context.database.read { try ids.compactMap(TransferTable($0).find) }
    return stored.map { live[$0.id]?.transfer ?? $0.transfer }
  }

  /// As it was last saved. Nil if there is none with that ID.
  func record(_ text: String) async throws(Failure) -> TransferRecord? {
    guard let id = TransferID(typed: text) else { return nil }
    if let transfer = live[id] { return transfer.saved }
    return try await context.database.read { try TransferTable($0).find(id) }
  }

  func room(in flow: Flow, _ direction: Direction) -> Int {
    (flow.app == nil ? Self.maxLivePerPeer : Self.maxLivePerAppAndPeer)
      - (quotaUsed[direction]?[flow] ?? 0)
  }

  func flow(of record: TransferRecord) -> Flow {
    context.flow(with: record.peer, in: record.session)
  }

  /// Takes in a record that is stored already.
  @discardableResult
  func adopt(_ record: TransferRecord) -> LiveTransfer {
    lastRank += 1
    let transfer = LiveTransfer(record, rank: lastRank, runtime: context.runtime)
    live[record.id] = transfer
    quotaUsed[record.direction, default: Tally()][flow(of: record)] += transfer.quotaWeight
    return transfer
  }

  /// `work` is committed with the change. `tidy` runs after that, and before it is announced.
  func apply(
    _ input: TransferLifecycle.Input, to transfer: LiveTransfer,
    alongside work: @escaping Database.Work<Void> = { _ in },
    tidying tidy: (@Network () async -> Void)? = nil
  ) {
    let before = transfer.record.lifecycle
    transfer.record.lifecycle.apply(input, at: now)
    let after = transfer.record.lifecycle
    if after.asStored != before.asStored { save([transfer], alongside: work, tidying: tidy) }
    if after != before { context.report(.transferChanged(transfer)) }
  }

  /// Returns once the changes are on disk, in one commit with `work`.
  func commit(
    _ input: TransferLifecycle.Input, to transfers: [LiveTransfer],
    alongside work: @escaping Database.Work<Void> = { _ in }
  ) async throws(Failure) {
    for transfer in transfers { transfer.record.lifecycle.apply(input, at: now) }
    try await withCheckedContinuation { continuation in
      save(transfers, alongside: work, then: { continuation.resume(returning: $0) })
      for transfer in transfers { context.report(.transferChanged(transfer)) }
    }.get()
  }

  /// Cancels the content tasks of the peer's transfers. They start again once a link is up.
  func linkChanged(to peer: PeerID) {
    for transfer in all(where: { $0.peer == peer }) {
      apply(.linkChanged, to: transfer)
      transfer.stopWork()
    }
  }

  /// Returns once the transfer's outcome is saved, or the time is up.
  func waitUntilSettled(_ id: TransferID, atMost limit: Duration) async {
    await settling.wait(for: id, atMost: limit) { live[id]?.saved.isSettled ?? true }
  }

  /// Drops the transfers whose rows have been erased.
  func forgetAll(where isErased: (TransferRecord) -> Bool) {
    for transfer in all(where: isErased) {
      let before = transfer.saved
      transfer.record.lifecycle.apply(.erased, at: now)
      transfer.saved = transfer.record
      context.report(.transferChanged(transfer))
      context.report(.transferSaved(transfer, before: before))
      retire(transfer)
    }
  }

  private func retire(_ transfer: LiveTransfer) {
    guard live.removeValue(forKey: transfer.id) != nil else { return }
    let record = transfer.record
    quotaUsed[record.direction]?[flow(of: record)] -= transfer.quotaWeight
    context.report(.transferRetired(transfer))
    settling.wake(transfer.id)
  }

  private func save(
    _ transfers: [LiveTransfer], alongside work: @escaping Database.Work<Void> = { _ in },
    tidying tidy: (@Network () async -> Void)? = nil,
    then report: @escaping @Network (Result<Void, Failure>) -> Void = { _ in }
  ) {
    for transfer in transfers {
      transfer.record.transferred = transfer.progress.withLock { $0 }
      if !transfer.saved.isSettled, transfer.record.keptUntil == nil, transfer.record.isWorthKeeping
      {
        transfer.record.keptUntil = runningTime + KeptContent.time
      }
    }
    let records = transfers.map(\.record)
    func conclude(_ result: Result<Void, Failure>) {
      for (transfer, record) in zip(transfers, records) { announce(record, of: transfer, result) }
      report(result)
    }
    context.database.write { connection in
      for record in records { try TransferTable(connection).update(record) }
      try work(connection)
    } then: { [context] result in
      guard let tidy, case .success = result else { return conclude(result) }
      context.runtime.spawn {
        await tidy()
        conclude(result)
      }
    }
  }

  /// A change that the database refused is announced all the same, since it has taken effect. Its
  /// transfer stays live until a retry succeeds, so that nobody is shown the outdated row.
  private func announce(
    _ record: TransferRecord, of transfer: LiveTransfer, _ result: Result<Void, Failure>
  ) {
    guard live[record.id] === transfer else { return }
    if case .failure = result { refused.insert(record.id) }
    // All in one write, since there may be thousands.
    context.retries.retryIfRefused(result, saving: "the transfers") { [self] in
      defer { refused = [] }
      save(all { refused.contains($0.id) })
    }
    let before = transfer.saved
    transfer.saved = record
    if record.state != before.state || record.summary != before.summary {
      context.emit(.transferUpdated(transfer.transfer))
    }
    context.report(.transferSaved(transfer, before: before))
    guard record.isSettled else { return }
    if case .success = result, record == transfer.record { retire(transfer) }
    settling.wake(record.id)
  }
}

extension TransferSummary {
  /// How many transfers it counts as, by the room that it takes in memory and on the control link.
  var quotaWeight: Int {
    1 + (name.bytes.count + skipped.byteCount + (details.symlinks?.byteCount ?? 0)) / 256
  }
}
