import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Receives the content that senders bring, has it moved into place, and cleans up after transfers.
@Network
final class IncomingTransfers {
  private let context: EngineContext
  private let store: TransferStore
  private let downloads: DownloadsFolder
  private let cleaner: StagingCleaner
  private let kept: KeptContent
  private let replicas: ReplicaStore
  /// Those with an update that arrives or is being merged. A second one has to wait.
  private var updating: Set<ReplicaOwner> = []
  private var limiter = TransferLimiter.receiving
  private let freedSlot: Waiters<Bool>

  init(
    _ context: EngineContext, store: TransferStore, cleaner: StagingCleaner, kept: KeptContent,
    downloads: DownloadsFolder
  ) {
    self.context = context
    self.store = store
    self.downloads = downloads
    self.cleaner = cleaner
    self.kept = kept
    replicas = ReplicaStore(context, dataFolder: downloads.disk.dataFolder)
    freedSlot = Waiters(context.runtime)
  }

  /// Takes up what an earlier run left. Call it once the unsettled and the kept transfers are loaded.
  func recover() async throws(Failure) {
    for staging in try await context.database.read({ try StagingRecord.all(in: $0) }) {
      guard let transfer = store[staging.id] else {
        if !kept.contains(staging.id) {
          context.runtime.spawn { await self.cleaner.removeStaging(of: staging.id) }
        }
        continue
      }
      transfer.progress.withLock { $0 = staging.checkpoint.bytes }
      guard staging.move != nil else { continue }
      store.apply(.moveBegan, to: transfer)
      transfer.startWork { [self] in
        await withReplicaLocked(transfer) {
          await conclude(transfer, staging) { try await $0.resumeMove() }
        }
      }
    }
    cleaner.tidySoon()
  }

  /// A source that is turned away is closed, and its sender tries again.
  func accept(_ source: any ContentSource, from peer: PeerID) {
    guard limiter.hasRoom(for: peer) else { return source.close() }
    limiter.take(for: peer)
    context.runtime.spawn { [self] in
      let id = try? await context.runtime.withTimeout(.seconds(10)) { @Network in
        try await source.open()
      }
      guard let transfer = id.flatMap({ store[$0] }), transfer.peer == peer,
        transfer.record.direction == .incoming, transfer.mayMoveContent
      else { return release(source, of: peer) }
      start(transfer, from: source)
    }
  }

  /// For a device, which would not try again. It waits for a slot, and returns when the work ends.
  func receiveInTurn(_ transfer: LiveTransfer, from source: any ContentSource) async {
    if transfer.mayMoveContent { transfer.stopWork() }
    var mayStart: Bool { transfer.mayMoveContent && limiter.hasRoom(for: transfer.peer) }
    await freedSlot.wait(for: true, atMost: Limits.absence) { mayStart || !transfer.mayMoveContent }
    guard mayStart else { return source.close() }
    limiter.take(for: transfer.peer)
    start(transfer, from: source)
    await transfer.work?.value
  }

  /// Call it with a slot taken.
  private func start(_ transfer: LiveTransfer, from source: any ContentSource) {
    transfer.startWork { [self] in
      if transfer.mayMoveContent, !Task.isCancelled {
        await withReplicaLocked(transfer) { await receive(transfer, from: source) }
      }
      release(source, of: transfer.peer)
    }
  }

  /// Skips `work` while another update of the same replica is under way. Its sender then tries again.
  private func withReplicaLocked(_ transfer: LiveTransfer, _ work: () async -> Void) async {
    guard transfer.record.summary.isUpdate, let owner = owner(of: transfer.record) else {
      return await work()
    }
    guard updating.insert(owner).inserted else { return }
    await work()
    updating.remove(owner)
  }

  private func owner(of record: TransferRecord) -> ReplicaOwner? {
    downloads.peers.isGateway(record.peer)
      ? ReplicaOwner(store.flow(of: record), record.summary) : nil
  }

  private func senderFolder(of record: TransferRecord) async throws(Failure) -> FileName? {
    try await downloads.folder(for: store.flow(of: record), in: record.session)
  }

  private func target(of record: TransferRecord) async throws(Failure) -> DownloadTarget {
    let folder = record.summary.isUpdate ? try await senderFolder(of: record) : nil
    return DownloadTarget(
      summary: record.summary, disk: downloads.disk, replicas: replicas, owner: owner(of: record),
      updateFolder: folder)
  }

  private func release(_ source: any ContentSource, of peer: PeerID) {
    source.close()
    limiter.free(for: peer)
    freedSlot.wake(true)
  }

  /// Removes the hidden folder of a settled transfer, unless it is kept for a retry.
  func cleanUp(_ transfer: LiveTransfer) {
    guard transfer.saved.keptUntil == nil else { return }
    transfer.startWork { [self] in await cleaner.removeStaging(of: transfer.id) }
  }

  private func receive(_ transfer: LiveTransfer, from source: any ContentSource) async {
    cleaner.tidySoon()
    let staging: StagingRecord
    do {
      staging = try await findStaging(of: transfer)
    } catch {
      return store.apply(.fail(.receiving(error)), to: transfer)
    }
    store.apply(.contentStarted, to: transfer)
    await conclude(transfer, staging) { receiver in
      try await receiver.receive(from: source)
      let target = receiver.target
      let senderFolder =
        target.summary.isUpdate ? target.updateFolder : try await senderFolder(of: transfer.record)
      store.apply(.moveBegan, to: transfer)
      guard transfer.record.lifecycle.phase == .moving else { return nil }
      return try await receiver.moveIntoPlace(
        in: senderFolder,
        keeping: KeptVersions(replacedBy: staging, on: store.now, at: store.runningTime))
    }
  }

  /// Runs `work`, and records how it ended: moved into place, failed, or to be taken up again.
  private func conclude(
    _ transfer: LiveTransfer, _ staging: StagingRecord,
    _ work: (ContentReceiver) async throws -> ContentMover.Outcome?
  ) async {
    do {
      let receiver = ContentReceiver(
        into: staging, for: try await target(of: transfer.record), digest: transfer.digest,
        progress: transfer.progress, activity: transfer.activity, runtime: context.runtime)
      guard let move = try await work(receiver) else {
        return store.apply(.contentStopped, to: transfer)
      }
      let path = (staging.downloads == "/" ? "" : staging.downloads) + "/" + move.path.text
      // The emptied hidden folder stays until the outcome is on disk. After a crash it shows that
      // the move was made, even if the owner has taken the content away since.
      store.apply(
        .moved(to: path, size: move.size, digest: move.digest, amended: move.amended), to: transfer,
        alongside: move.record, tidying: { await receiver.removeStaging() })
    } catch {
      var mayResume = error.isInterruption
      if error.isDiskFull {
        // How much an update still brings is not known.
        let summary = transfer.record.summary
        let rest = summary.isUpdate ? 0 : summary.diskBytes - transfer.progress.withLock { $0 }
        mayResume = await kept.makeRoom(
          for: max(rest, Int64(ContentLimits.pieceBytes)), in: staging.downloads)
      }
      mayResume = mayResume && transfer.record.lifecycle.phase != .moving
      store.apply(mayResume ? .contentStopped : .contentFailed(.receiving(error)), to: transfer)
    }
  }

  /// The transfer's own hidden folder, or else that of the transfer that it retries, or a new one.
  private func findStaging(of transfer: LiveTransfer) async throws(Failure) -> StagingRecord {
    let id = transfer.id
    func find() async throws(Failure) -> StagingRecord? {
      try await context.database.read { try StagingRecord.find(id, in: $0) }
    }
    if let own = try await find() { return own }
    guard try await kept.handOver(to: transfer.record), let inherited = try await find() else {
      return StagingRecord(id: id, downloads: downloads.disk.path)
    }
    transfer.progress.withLock { $0 = inherited.checkpoint.bytes }
    // An owner whose disk was full may have chosen another folder since.
    guard inherited.downloads != downloads.disk.path else { return inherited }
    await cleaner.removeStaging(of: id)
    return StagingRecord(id: id, downloads: downloads.disk.path)
  }
}
