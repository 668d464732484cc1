import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Takes files from callers, and makes a transfer of each for each recipient.
///
/// A call returns once its transfers would outlive a crash.
@Network
package final class FileSender {
  package struct Destination: Sendable {
    let session: String
    /// As the caller named them; nil means every other member.
    let recipients: [String]?
    /// It covers all of the request but an upload's body.
    let key: UploadIdempotency?
    /// For a LocalSend device that demands one.
    let pin: PIN?
    /// The one to add the transfers to; nil for a new one.
    let batch: BatchID?
    /// Whether to bring an earlier copy up to date.
    let isUpdate: Bool

    package init(
      session: String, recipients: [String]?, key: IdempotencyKey?, pin: PIN? = nil,
      batch: BatchID? = nil, isUpdate: Bool = false
    ) {
      self.isUpdate = isUpdate
      self.batch = batch
      self.pin = pin
      self.session = session
      self.recipients = recipients
      self.key = key.map(UploadIdempotency.init)
    }
  }

  private let context: EngineContext
  private let store: TransferStore
  private let sync: TransferSync
  private let sessions: SessionRegistry
  private let drivers: Drivers
  private let spool: Spool
  private let kept: KeptContent
  private let dataFolder: DataFolder
  private var requestLimiters: [AppName?: SendRequestLimiter] = [:]

  init(
    _ context: EngineContext, store: TransferStore, sync: TransferSync, sessions: SessionRegistry,
    drivers: Drivers, spool: Spool, kept: KeptContent, dataFolder: DataFolder
  ) {
    self.context = context
    self.store = store
    self.sync = sync
    self.sessions = sessions
    self.drivers = drivers
    self.spool = spool
    self.kept = kept
    self.dataFolder = dataFolder
  }

  /// Sends a file or folder from where it lies.
  package func send(
    path: FilePath, excluding exclusions: Exclusions = .none, access: PathAccess,
    to destination: Destination
  ) async throws(Failure) -> [Transfer] {
    let key = destination.key
    return try await idempotently(key, in: destination.session, upload: nil) {
      _ = try recipients(of: destination)
      var sendable = try await check(path, access: access)
      sendable.exclusions = exclusions
      return try await scanAndOffer(sendable, to: [destination], key: key)
    }
  }

  /// Throws unless there is something at the path that the caller may send.
  package func checkSendable(_ path: FilePath, access: PathAccess) async throws {
    let sendable = try await check(path, access: access)
    try await context.runtime.worker(named: "scan").run {
      do { _ = try PathScan.open(sendable.resolved) } catch let error as SystemError {
        throw Failure(reading: path, error)
      }
    }
  }

  /// Throws unless the caller may send that path.
  func check(_ path: FilePath, access: PathAccess) async throws -> SendablePath {
    try await context.runtime.worker(named: "scan").run { [dataFolder] in
      try SendablePath(path, access: access, dataFolder: dataFolder.directory.status().identity)
    }
  }

  /// Offers `earlier` instead, if that still lists what lies at the path.
  func scanAndOffer(
    _ path: SendablePath, to destinations: [Destination], key: UploadIdempotency?,
    resuming earlier: OutgoingContent? = nil
  ) async throws -> [Transfer] {
    let source = Source(
      id: context.runtime.randomID(), path: path.resolved, excluding: path.exclusions)
    spool.hold(source)
    defer { spool.release(source) }
    let isCancelled = Locked(false)
    let helper = context.runtime.worker(named: "stat")
    let content = try await withTaskCancellationHandler {
      try await context.runtime.worker(named: "scan").run { [folder = spool.folder] in
        let found = try PathScan.run(path, as: source, spool: folder, prefetchingOn: helper) {
          isCancelled.withLock { $0 }
        }
        guard let earlier, try earlier.canStand(for: found, in: folder) else { return found }
        return earlier
      }
    } onCancel: {
      isCancelled.withLock { $0 = true }
    }
    return try await offer([content], to: destinations, key: key).map(\.transfer)
  }

  /// Sends any number of files and folders, once all have arrived.
  package func send(
    files upload: any Upload, length: Int64?, to destination: Destination
  ) async throws(Failure) -> [Transfer] {
    let key = destination.key
    return try await idempotently(key, in: destination.session, upload: upload) {
      _ = try recipients(of: destination)
      let writer = makeWriter(for: upload, fingerprinting: key != nil)
      do {
        try await writer.reserve(length ?? 0)
        let contents = try await writer.copyRest()
        guard !contents.isEmpty else { throw Failure.noFiles }
        return try await offer(
          contents, to: [destination], key: key, fingerprint: writer.fingerprint
        )
        .map(\.transfer)
      } catch {
        await writer.removeFiles()
        throw error
      }
    }
  }

  /// Sends one file while it still arrives, or an update once it is whole, since that is compared
  /// first. `length` is nil if the caller does not know it.
  package func send(
    file upload: any Upload, named name: FileName, with attributes: FileAttributes = .init(),
    length: Int64?, to destination: Destination
  ) async throws(Failure) -> [Transfer] {
    let key = destination.key
    return try await idempotently(key, in: destination.session, upload: upload) {
      _ = try recipients(of: destination)
      let writer = makeWriter(for: upload, fingerprinting: key != nil)
      let transfers: [LiveTransfer]
      do {
        var summary = TransferSummary(name: name, kind: .file, size: length, files: 1)
        summary.details.holeBytes = attributes.holeBytes
        try await writer.reserve(summary.diskBytes)
        let source = try await writer.begin(name, with: attributes)
        guard try await writer.copyPiece() || length != nil else { throw Failure.emptyUpload }
        if destination.isUpdate {
          return try await offer(
            writer.copyRest(), to: [destination], key: key, fingerprint: writer.fingerprint
          ).map(\.transfer)
        }
        transfers = try await offer(
          [OutgoingContent(source: source, summary: summary)], to: [destination],
          growing: writer.growth)
      } catch {
        await writer.removeFiles()
        throw error
      }
      try await finish(transfers, from: writer, key: key)
      return transfers.map(\.transfer)
    }
  }

  private func makeWriter(for upload: any Upload, fingerprinting: Bool) -> SpoolWriter {
    SpoolWriter(
      upload, into: spool.folder, fingerprinting: fingerprinting, runtime: context.runtime
    ) {
      [kept, dataFolder] in await kept.makeRoom(for: $0, in: dataFolder.path)
    }
  }

  private func finish(
    _ transfers: [LiveTransfer], from writer: SpoolWriter, key: UploadIdempotency?
  ) async throws(Failure) {
    do {
      let content = try await writer.copyRest()[0]
      let answer = await UploadIdempotency.Answer(
        transfers: transfers.map(\.id), fingerprint: writer.fingerprint)
      guard transfers.contains(where: { !$0.record.isSettled }) else { throw CancellationError() }
      let remember: Database.Work<Void> = { [now = store.runningTime] in
        try key?.record(answer, at: now, in: $0)
      }
      try await store.commit(.uploadFinished(content.summary), to: transfers, alongside: remember)
      writer.growth.finish()
      spool[upload: content.source] = nil
    } catch {
      if let first = transfers.first, transfers.allSatisfy({ $0.record.isSettled }) {
        throw .abandoned(first.record)
      }
      let failure = Failure(spooling: error)
      let cause = failure.code == Failure.uploadInterrupted.code ? .uploadInterrupted : failure
      for transfer in transfers { store.apply(.fail(cause), to: transfer) }
      throw failure
    }
  }

  func offer(
    _ contents: [OutgoingContent], to destinations: [Destination], key: UploadIdempotency? = nil,
    fingerprint: [UInt8] = [], growing: UploadProgress? = nil
  ) async throws(Failure) -> [LiveTransfer] {
    // Members may have come or gone while the files were read.
    let weight = contents.reduce(0) { $0 + $1.summary.quotaWeight }
    var peers: [(peer: PeerID, session: SessionID)] = []
    for destination in destinations {
      let session = try sessions.record(destination.session).id
      peers += try recipients(of: destination, quotaWeight: weight).map { ($0, session) }
    }
    let (date, now) = (store.now, store.runningTime)
    let batch = destinations.first?.batch ?? context.runtime.randomID()
    let records = contents.flatMap { content in
      peers.map { peer, session in
        var summary = content.summary
        summary.details.update = destinations.first?.isUpdate == true ? UpdateReport() : nil
        if drivers.contentFeatures(of: peer)?.contains(.symlinks) == false {
          summary.leaveOutSymlinks()
        }
        return TransferRecord(
          id: context.runtime.randomID(), session: session, peer: peer, source: content.source,
          createdAt: date,
          lifecycle: TransferLifecycle(
            .outgoing, summary: summary, isUploading: growing != nil,
            deadline: now + Limits.absence), batch: batch)
      }
    }
    try await context.database.write { connection in
      for record in records { try TransferTable(connection).insert(record) }
      try key?.record(
        .init(transfers: records.map(\.id), fingerprint: fingerprint), at: now, in: connection)
    }
    for content in contents {
      spool[upload: content.source] = growing
      for _ in peers { spool.hold(content.source) }
    }
    return records.map { record in
      let transfer = store.adopt(record)
      context.emit(.transferStarted(transfer.transfer))
      sessions.drainIfGone(record.peer, from: record.session)
      if !transfer.record.isSettled { sync.offer(transfer, pin: destinations.first?.pin) }
      return transfer
    }
  }

  func recipients(of destination: Destination, quotaWeight: Int = 1) throws(Failure)
    -> [PeerID]
  {
    let session = try sessions.record(destination.session)
    let peers = try sessions.access.recipients(in: session.id, named: destination.recipients)
    if let peer = peers.first(where: {
      store.room(in: Flow($0, session.app), .outgoing) < quotaWeight
    }) {
      throw .tooMany(
        "too_many_transfers",
        "Too many transfers to \(peer.short) are unfinished. Wait for some, or cancel them.")
    }
    if destination.isUpdate { try checkCanUpdate(peers) }
    return peers
  }

  /// Throws if a peer is a device, or if all are known to be too old. Otherwise `TransferSync.tellPeer`
  /// fails the transfer of each one that is too old.
  private func checkCanUpdate(_ peers: [PeerID]) throws(Failure) {
    for peer in peers { try drivers.requireGateway(peer, for: "updates") }
    if !peers.isEmpty,
      peers.allSatisfy({ drivers.contentFeatures(of: $0)?.contains(.updates) == false })
    {
      throw .tooOldToUpdate
    }
  }

  /// Runs `work` when it is this request's turn, unless the request has been answered before.
  func idempotently(
    _ key: UploadIdempotency?, in session: String, upload: (any Upload)?,
    _ work: () async throws -> [Transfer]
  ) async throws(Failure) -> [Transfer] {
    let app = SessionID(typed: session).flatMap { context.sessionApps[$0] }
    let requests = requestLimiters[app] ?? SendRequestLimiter(context.runtime)
    requestLimiters[app] = requests
    try await requests.enter(with: key)
    defer { requests.leave(with: key) }
    do {
      let now = store.runningTime
      guard let key,
        let answer = try await context.database.read({ try key.earlierAnswer(at: now, in: $0) })
      else {
        return try await work()
      }
      if let upload {
        let reader = makeWriter(for: upload, fingerprinting: true)
        try await reader.discardRest()
        guard await reader.fingerprint == answer.fingerprint else { throw key.reuse }
      }
      let transfers = try await store.find(answer.transfers)
      guard !transfers.isEmpty else { throw Failure.alreadySent }
      return transfers
    } catch {
      throw Failure(spooling: error)
    }
  }
}

extension Failure {
  fileprivate static let emptyUpload = invalid(
    "empty_upload",
    "The upload is empty, and its length was not given.")
  fileprivate static let noFiles = invalid("no_files", "The upload holds no file.")

  fileprivate static func abandoned(_ record: TransferRecord) -> Failure {
    let failure = record.lifecycle.outcome?.failure
    return Failure(
      failure == nil ? "transfer_cancelled" : "transfer_failed",
      failure?.detail ?? "The transfer was cancelled before the upload ended. Send it again.")
  }
}
