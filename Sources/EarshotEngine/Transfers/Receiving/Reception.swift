import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Takes the links that senders open, sees each transfer land, and clears up after those that do not.
@Network
final class Reception {
  private let book: TransferBook
  private let downloads: DownloadsFolder
  private let cleaner: Worker
  private var places = TransferPlaces.receiving

  init(book: TransferBook, downloads: DownloadsFolder, cleaner: Worker) {
    self.book = book
    self.downloads = downloads
    self.cleaner = cleaner
  }

  /// Takes up what an earlier run left. Call it once the book holds the unsettled transfers.
  func recover() async throws(Problem) {
    for staging in try await book.database.read({ try StagingRecord.all(in: $0) }) {
      guard let transfer = book[staging.id] else {
        Task { await removeStaging(of: staging.id) }
        continue
      }
      transfer.progress.withLock { $0 = staging.checkpoint.position.bytes }
      guard staging.landing != nil else { continue }
      transfer.isLanding = true
      transfer.startWork { [self] in
        await conclude(transfer, staging) { try await $0.resumeLanding() }
      }
    }
  }

  func accept(_ link: Link) {
    let peer = link.peer
    // A sender that is turned away tries again.
    guard places.hasRoom(for: peer) else { return link.close() }
    places.take(for: peer)
    func dismiss() {
      link.close()
      places.free(for: peer)
    }
    let content = ContentLink(link)
    Task {
      // Whatever keeps the request from arriving, its sender finds the link closed and tries again.
      let request = try? await withTimeout(.seconds(10)) { @Network in
        try await content.receive(ContentRequest.self)
      }
      guard let transfer = request.flatMap({ book[$0.id] }), transfer.peer == peer,
        transfer.isReadyToReceive
      else { return dismiss() }
      transfer.startWork { [self] in
        if transfer.isReadyToReceive, !Task.isCancelled { await receive(transfer, over: content) }
        dismiss()
      }
    }
  }

  /// Removes the hidden folder of a settled transfer, and then the record of that folder.
  func clearUp(_ transfer: LiveTransfer) {
    transfer.startWork { [self] in await removeStaging(of: transfer.id) }
  }

  private func receive(_ transfer: LiveTransfer, over link: ContentLink) async {
    let id = transfer.id
    let staging: StagingRecord
    do {
      staging =
        try await book.database.read { try StagingRecord.find(id, in: $0) }
        ?? StagingRecord(id: id, downloads: downloads.path)
    } catch {
      return book.fail(transfer, .receiving(error))
    }
    book.change(transfer) { $0.isRunning = !$0.isSettled }
    await conclude(transfer, staging) { receiver in
      try await receiver.receive(over: link)
      let senderFolder = try await downloads.folder(for: transfer.peer)
      guard !transfer.record.isSettled, book[id] != nil else { return nil }
      transfer.isLanding = true
      return try await receiver.land(in: senderFolder)
    }
  }

  /// Runs `work`, and records how it ended: landed, failed, or to be taken up again.
  private func conclude(
    _ transfer: LiveTransfer, _ staging: StagingRecord,
    _ work: (ContentReceiver) async throws -> Landing?
  ) async {
    let receiver = ContentReceiver(
      staging, summary: transfer.record.summary, database: book.database, digest: transfer.digest,
      progress: transfer.progress)
    do {
      if let landing = try await work(receiver) {
        return complete(transfer, at: landing, in: staging.downloads, by: receiver)
      }
    } catch {
      if transfer.isLanding || !error.isInterruption {
        book.change(transfer) { $0.settle(.failed(.receiving(error))) }
      }
    }
    transfer.isLanding = false
    if !transfer.record.isSettled { book.change(transfer) { $0.isRunning = false } }
  }

  /// The emptied hidden folder stays until the outcome is on disk. It is what shows after a crash
  /// that the content has landed, even if its owner has taken that away since.
  private func complete(
    _ transfer: LiveTransfer, at landing: Landing, in folder: String, by receiver: ContentReceiver
  ) {
    func tidy() async { await receiver.removeStaging() }
    book.change(transfer, tidying: tidy) {
      $0.summary.size = landing.size
      $0.path = (folder == "/" ? "" : folder) + "/" + landing.path.text
      $0.settle(.completed(landing.digest))
    }
  }

  private func removeStaging(of id: TransferID) async {
    do {
      let staging = try await book.database.read { try StagingRecord.find(id, in: $0) }
      guard let staging else { return }
      try await cleaner.run(staging.removeFolder)
      try await book.database.write { try StagingRecord.delete(id, in: $0) }
    } catch {
      Log.warning("What arrived of the transfer \(id) stays until the next start: \(error)")
    }
  }
}

extension LiveTransfer {
  fileprivate var isReadyToReceive: Bool {
    record.direction == .incoming && record.standing.isActive && !isLanding
  }
}
