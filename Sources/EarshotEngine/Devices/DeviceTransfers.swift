import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import FoundationEssentials

/// What a `SecondaryDriver` does to its devices' transfers. Between gateways, `TransferSync` and
/// `SendQueue` do this.
@Network
package struct DeviceTransfers {
  /// A browser sends its files one by one. Those that follow each other this closely are one batch.
  private static let batchGap = Duration.seconds(3)

  let context: EngineContext
  let store: TransferStore
  let sessions: SessionRegistry
  let incoming: IncomingTransfers
  let spool: Spool

  /// Oldest first.
  package func unsettled(with peer: PeerID) -> [Transfer] {
    store.all { $0.peer == peer && !$0.isSettled }.map(\.transfer)
  }

  /// `landed` is what the device has got of an outgoing transfer, if that differs from the offer.
  package func settle(_ id: TransferID, as outcome: TransferOutcome, landed: TransferSummary? = nil)
  {
    guard let transfer = store[id] else { return }
    store.apply(.peerReported(SharedTransferState(outcome: outcome), landed: landed), to: transfer)
  }

  // MARK: From a device

  /// Makes an incoming transfer for each summary.
  package func admit(_ summaries: [TransferSummary], from peer: PeerID, in pair: SessionID)
    async throws(Failure) -> [Transfer]
  {
    if let refusal = sessions.access.refusal(of: peer, in: pair) { throw refusal }
    guard store.room(in: Flow(peer, nil), .incoming) >= summaries.reduce(0, { $0 + $1.quotaWeight })
    else {
      throw .tooManyOffers
    }
    let drafts = summaries.map { summary in
      TransferRecord(
        id: context.runtime.randomID(), session: pair, peer: peer, source: nil,
        createdAt: store.now,
        lifecycle: TransferLifecycle(
          .incoming, summary: summary, deadline: store.runningTime + Limits.absence))
    }
    let newBatch: BatchID = context.runtime.randomID()
    let since = store.now + (.zero - Self.batchGap)
    let records = try await context.database.write { connection in
      let table = TransferTable(connection)
      let batch = try table.openBatch(in: pair, at: since) ?? newBatch
      return try drafts.map { draft in
        var record = draft
        record.batch = batch
        try table.insert(record)
        return record
      }
    }
    let transfers = records.map { store.adopt($0).transfer }
    for transfer in transfers { context.emit(.transferStarted(transfer)) }
    sessions.drainIfGone(peer, from: pair)
    return transfers
  }

  /// Stages what `source` has of the transfer, in place of any source that is being read. Returns
  /// how the transfer then stands on disk, or nil if it had settled before.
  package func receive(_ id: TransferID, from source: any ContentSource) async -> Transfer? {
    guard let transfer = store[id] else { return nil }
    await incoming.receiveInTurn(transfer, from: source)
    return await onceSaved(transfer)
  }

  /// Stops reading the transfer's source, and returns like `receive`.
  package func interrupt(_ id: TransferID) async -> Transfer? {
    guard let transfer = store[id] else { return nil }
    if transfer.mayMoveContent { transfer.stopWork() }
    await transfer.work?.value
    return await onceSaved(transfer)
  }

  private func onceSaved(_ transfer: LiveTransfer) async -> Transfer {
    if !transfer.record.lifecycle.isOpen {
      await store.waitUntilSettled(transfer.id, atMost: .seconds(60))
    }
    return transfer.transfer
  }

  // MARK: To a device

  /// Nil while its upload to this gateway still arrives, and once it has settled.
  package func files(of id: TransferID) -> OutgoingFiles? {
    guard let transfer = store[id], let source = transfer.record.source,
      !transfer.saved.lifecycle.isUploading, !transfer.record.isSettled
    else { return nil }
    spool.hold(source)
    return OutgoingFiles(
      id: id, content: OutgoingContent(source: source, summary: transfer.record.summary),
      spool: spool, progress: transfer.progress)
  }

  /// Shows the transfer as running.
  package func markRunning(_ id: TransferID) {
    guard let transfer = store[id] else { return }
    store.apply(.peerReported(SharedTransferState()), to: transfer)
    store.apply(.contentStarted, to: transfer)
  }

  /// Shows the transfer as queued, with what it waits for.
  package func markWaiting(_ id: TransferID, for cause: Failure?) {
    guard let transfer = store[id], !transfer.record.isSettled else { return }
    let isNews = transfer.queuedFor != cause
    transfer.queuedFor = cause
    if transfer.record.state == .running {
      store.apply(.contentStopped, to: transfer)
    } else if isNews {
      context.emit(.transferUpdated(transfer.transfer))
    }
  }
}
