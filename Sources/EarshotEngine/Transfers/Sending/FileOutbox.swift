import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Takes files from callers, and makes a transfer of each for each recipient.
///
/// A call returns once its transfers would outlive a crash.
@Network
package final class FileOutbox {
  package struct Destination: Sendable {
    let session: String
    /// As the caller named them; nil means every other member.
    let recipients: [String]?
    /// It covers all of the request but an upload's body.
    let key: RepeatGuard?

    package init(session: String, recipients: [String]?, key: IdempotencyKey?) {
      self.session = session
      self.recipients = recipients
      self.key = key.map(RepeatGuard.init)
    }
  }

  private let book: TransferBook
  private let exchange: TransferExchange
  private let sessions: Sessions
  private let spool: Spool
  private let dataFolder: FileStatus.Identity
  private let gate = RequestGate()

  init(
    book: TransferBook, exchange: TransferExchange, sessions: Sessions, spool: Spool,
    dataFolder: FileStatus.Identity
  ) {
    self.book = book
    self.exchange = exchange
    self.sessions = sessions
    self.spool = spool
    self.dataFolder = dataFolder
  }

  /// Sends a file or folder from where it lies.
  package func send(
    path: String, access: PathAccess, to destination: Destination
  ) async throws(Problem) -> [Transfer] {
    let key = destination.key
    return try await once(key, upload: nil) {
      _ = try recipients(of: destination)
      let worker = Worker(named: "scan")
      let sendable = try await worker.run { [dataFolder] in
        try SendablePath(path, access: access, dataFolder: dataFolder)
      }
      let source = Source(path: sendable.resolved)
      spool.hold(source)
      defer { spool.release(source) }
      let isCancelled = Locked(false)
      let parcel = try await withTaskCancellationHandler {
        try await worker.run { [folder = spool.folder] in
          try PathScan.run(sendable, as: source, spool: folder) { isCancelled.withLock { $0 } }
        }
      } onCancel: {
        isCancelled.withLock { $0 = true }
      }
      return try await offer([parcel], to: destination, key: key).map(\.transfer)
    }
  }

  /// Sends any number of files and folders, once all have arrived.
  package func send(
    files upload: any Upload, length: Int64?, to destination: Destination
  ) async throws(Problem) -> [Transfer] {
    let key = destination.key
    return try await once(key, upload: upload) {
      _ = try recipients(of: destination)
      let writer = SpoolWriter(upload, into: spool.folder, fingerprinting: key != nil)
      do {
        try await writer.checkRoom(for: length ?? 0)
        let parcels = try await writer.copyRest()
        guard !parcels.isEmpty else { throw Problem.noFiles }
        return try await offer(parcels, to: destination, key: key, fingerprint: writer.fingerprint)
          .map(\.transfer)
      } catch {
        await writer.removeFiles()
        throw error
      }
    }
  }

  /// Sends one file while it still arrives. `length` is nil if the caller does not know it.
  package func send(
    file upload: any Upload, named name: FileName, length: Int64?, to destination: Destination
  ) async throws(Problem) -> [Transfer] {
    let key = destination.key
    return try await once(key, upload: upload) {
      _ = try recipients(of: destination)
      let writer = SpoolWriter(upload, into: spool.folder, fingerprinting: key != nil)
      let transfers: [LiveTransfer]
      do {
        try await writer.checkRoom(for: length ?? 0)
        let source = try await writer.begin(name)
        guard try await writer.copyPiece() || length != nil else { throw Problem.emptyUpload }
        let summary = TransferSummary(name: name, kind: .file, size: length, files: 1)
        transfers = try await offer(
          [Parcel(source: source, summary: summary)], to: destination, growing: writer.growth)
      } catch {
        await writer.removeFiles()
        throw error
      }
      try await finish(transfers, from: writer, key: key)
      return transfers.map(\.transfer)
    }
  }

  private func finish(
    _ transfers: [LiveTransfer], from writer: SpoolWriter, key: RepeatGuard?
  ) async throws(Problem) {
    do {
      let parcel = try await writer.copyRest()[0]
      let answer = await RepeatGuard.Answer(
        transfers: transfers.map(\.id), fingerprint: writer.fingerprint)
      guard transfers.contains(where: { !$0.record.isSettled }) else { throw CancellationError() }
      let remember: Database.Work<Void> = { try key?.record(answer, in: $0) }
      try await book.commit(transfers, alongside: remember) { record in
        record.summary = parcel.summary
        record.isUploading = false
      }
      writer.growth.finish()
      spool[upload: parcel.source] = nil
    } catch {
      if let first = transfers.first, transfers.allSatisfy({ $0.record.isSettled }) {
        throw .abandoned(first.record)
      }
      let problem = Problem(spooling: error)
      let failure =
        problem.code == Failure.uploadInterrupted.code
        ? .uploadInterrupted : Failure(problem.code, problem.detail)
      for transfer in transfers { book.fail(transfer, failure) }
      throw problem
    }
  }

  private func offer(
    _ parcels: [Parcel], to destination: Destination, key: RepeatGuard? = nil,
    fingerprint: [UInt8] = [], growing: GrowingFile? = nil
  ) async throws(Problem) -> [LiveTransfer] {
    // Members may have come or gone while the files were read.
    let peers = try recipients(of: destination, load: parcels.reduce(0) { $0 + $1.summary.load })
    let session = try sessions.record(destination.session).id
    let records = parcels.flatMap { parcel in
      peers.map { peer in
        TransferRecord(
          id: .random(), session: session, peer: peer, source: parcel.source,
          summary: parcel.summary, isUploading: growing != nil)
      }
    }
    try await book.database.write { connection in
      for record in records { try TransferTable(connection).insert(record) }
      try key?.record(.init(transfers: records.map(\.id), fingerprint: fingerprint), in: connection)
    }
    for parcel in parcels {
      spool[upload: parcel.source] = growing
      for _ in peers { spool.hold(parcel.source) }
    }
    return records.map { record in
      let transfer = book.adopt(record)
      book.emit(.transferStarted(transfer.transfer))
      if let obstacle = sessions.obstacle(to: record.peer) {
        book.change(transfer) { $0.parting = obstacle }
        book.fail(transfer, obstacle)
      } else {
        sessions.repeatParting(from: record.peer, in: session)
        exchange.tell(of: transfer)
      }
      return transfer
    }
  }

  private func recipients(of destination: Destination, load: Int = 1) throws(Problem) -> [PeerID] {
    let peers = try sessions.recipients(
      in: sessions.record(destination.session).id, named: destination.recipients)
    if let peer = peers.first(where: { book.room(with: $0, .outgoing) < load }) {
      throw .tooMany(
        "too_many_transfers",
        "Too many transfers to \(peer.short) are unfinished. Wait for some, or cancel them.")
    }
    return peers
  }

  /// Runs `work` when it is this request's turn, unless the request has been answered before.
  private func once(
    _ key: RepeatGuard?, upload: (any Upload)?, _ work: () async throws -> [Transfer]
  ) async throws(Problem) -> [Transfer] {
    try await gate.enter(with: key)
    defer { gate.leave(with: key) }
    do {
      guard let key, let answer = try await book.database.read(key.earlierAnswer) else {
        return try await work()
      }
      if let upload {
        let reader = SpoolWriter(upload, into: spool.folder, fingerprinting: true)
        try await reader.discardRest()
        guard await reader.fingerprint == answer.fingerprint else { throw key.reuse }
      }
      return try await book.find(answer.transfers)
    } catch {
      throw Problem(spooling: error)
    }
  }
}

extension Problem {
  fileprivate static let emptyUpload = invalid(
    "empty_upload",
    "The chunked body is empty, which is what curl -T makes of a folder. Send a folder by path or "
      + "as multipart/form-data, and an empty file with Content-Length: 0.")
  fileprivate static let noFiles = invalid(
    "no_files", "The form holds no file. Add one, as curl -F file=@report.pdf does.")

  fileprivate static func abandoned(_ record: TransferRecord) -> Problem {
    let failure = record.standing.outcome?.failure
    return .conflict(
      failure == nil ? "transfer_cancelled" : "transfer_failed",
      failure?.detail ?? "The transfer was cancelled before the upload ended. Send it again.")
  }
}
