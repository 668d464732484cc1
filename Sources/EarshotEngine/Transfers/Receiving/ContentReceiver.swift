import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Decrypts, hashes and writes one transfer's content, in one pass on a thread of its own.
///
/// Checkpoints are synced and committed on a second thread while the next bytes arrive.
actor ContentReceiver {
  /// Bounds what is lost of a run of files too small to add up to a checkpoint's worth of bytes.
  private static let checkpointEntries = 10_000

  private let worker = Worker(named: "receive")
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  private let database: Database
  private let summary: TransferSummary
  private let digest: RunningDigest
  private let progress: Locked<Int64>
  private var staging: StagingRecord

  private let buffer = RawBuffer(size: ContentData.usualSize)
  private lazy var syncer = Worker(named: "sync")
  private var tally: ContentTally
  /// The file that is arriving.
  private var entry: ContentEntry?
  /// Of a transfer that is one file, once that is whole.
  private var fileDigest: SHA256Digest?
  private var saving: Task<ContentPosition, any Error>?

  init(
    _ staging: StagingRecord, summary: TransferSummary, database: Database, digest: RunningDigest,
    progress: Locked<Int64>
  ) {
    self.staging = staging
    self.summary = summary
    self.database = database
    self.digest = digest
    self.progress = progress
    tally = ContentTally(of: summary, resumingAt: staging.checkpoint.position)
  }

  /// Returns once all has arrived, is checked and is synced. After an interruption, all that has
  /// arrived is kept.
  func receive(over link: ContentLink) async throws {
    let files = try await openStaging()
    do {
      try await link.send(tally.position)
      try catchUpDigest(with: files)
      while try await receiveFrame(from: link, into: files) {}
    } catch {
      _ = try await saving.take()?.value
      if error.isInterruption, tally.position != staging.checkpoint.position {
        _ = try await startCheckpoint(of: files).value
      }
      throw error
    }
    let unsynced = Result { try files.takeUnsynced().sync() }
    _ = try await saving.take()?.value
    try unsynced.get()
  }

  /// Moves what `receive` has staged into place.
  func land(in senderFolder: FileName?) async throws -> Landing {
    try await placement().land(in: senderFolder, size: tally.position.bytes, digest: fileDigest)
  }

  /// Ends a landing that a crash cut short. Nil if the content has to be sent again.
  func resumeLanding() async throws -> Landing? {
    guard let begun = staging.landing else { return nil }
    if let landing = try await placement().resume(begun) { return landing }
    try await update { $0 = StagingRecord(id: $0.id, downloads: $0.downloads) }
    return nil
  }

  /// On its own thread, so that a transfer that has landed waits for no other's clean-up.
  func removeStaging() {
    // `Reception` tries again when it drops the record, and reports what fails then.
    try? staging.removeFolder()
  }

  private func placement() throws -> Placement {
    Placement(
      from: staging.folderName, in: try Folder(making: staging.downloads), summary: summary
    ) { landing in try await self.update { $0.landing = landing } }
  }

  private func update(_ edit: (inout StagingRecord) -> Void) async throws {
    edit(&staging)
    try await database.write(staging.save)
  }

  private func openStaging() async throws -> StagedFiles {
    let downloads = try Folder(making: staging.downloads)
    let files = try StagedFiles(staging.folderName, in: downloads, at: staging.checkpoint)
    if files == nil {
      // Committed first, so that there is never a hidden folder that no record stands for.
      try await update { $0.checkpoint = Checkpoint() }
    }
    let opened = try files ?? StagedFiles(staging.folderName, in: downloads, kind: summary.kind)
    let position = staging.checkpoint.position
    tally = ContentTally(of: summary, resumingAt: position)
    fileDigest = staging.checkpoint.digest
    progress.withLock { $0 = position.bytes }
    try opened.checkRoom(for: (summary.size ?? 0) - position.bytes)
    return opened
  }

  /// The sender does the same meanwhile.
  private func catchUpDigest(with files: StagedFiles) throws {
    if digest.length > tally.position.offset { digest.reset() }
    let isCaughtUp = try digest.begin(at: tally.position, buffer: buffer) {
      try files.unfinished?.file.read(into: $0, at: $1) ?? 0
    }
    guard isCaughtUp else { throw Failure.checksumMismatch(summary.name.text) }
  }

  /// Returns false after the last one.
  private func receiveFrame(from link: ContentLink, into files: StagedFiles) async throws -> Bool {
    let header = try await link.receiveHeader()
    if header.type == ContentData.type {
      try await receiveData(header.bodyLength, from: link, into: files)
      return true
    }
    let frame = try await link.receiveBody(of: header)
    // It counts only once the disk has it, since a checkpoint may follow an error.
    var next = tally
    if let entry = try frame.decoded(as: ContentEntry.self) {
      try next.begin(entry)
      if entry.kind == .file { try beginFile(entry, in: files) } else { try files.addFolder(entry) }
    } else if let sent = try frame.decoded(as: ContentDigest.self) {
      try next.endFile()
      try endFile(sent.digest, in: files)
    } else if frame.type == ContentEnd.type {
      try tally.checkWhole()
      return false
    }
    tally = next
    try await checkpointIfDue(of: files, telling: link)
    return true
  }

  private func beginFile(_ entry: ContentEntry, in files: StagedFiles) throws {
    let file = try files.beginFile(entry)
    self.entry = entry
    _ = try digest.begin(at: tally.position, buffer: buffer, read: file.read(into:at:))
  }

  private func receiveData(_ length: Int, from link: ContentLink, into files: StagedFiles)
    async throws
  {
    var remaining = length
    while remaining > 0 {
      let piece = buffer[0..<min(remaining, buffer.bytes.count)]
      try await link.readExactly(into: piece)
      remaining -= piece.count
      var next = tally
      try next.add(bytes: piece.count)
      try files.write(UnsafeRawBufferPointer(piece), at: tally.position.offset)
      digest.add(UnsafeRawBufferPointer(piece), at: tally.position.offset)
      tally = next
      progress.withLock { $0 = next.position.bytes }
      try await checkpointIfDue(of: files, telling: link)
    }
  }

  private func endFile(_ sent: SHA256Digest, in files: StagedFiles) throws {
    guard let entry = entry.take() else { return }
    guard digest.finish() == sent else {
      throw Failure.checksumMismatch(entry.path.names.isEmpty ? summary.name.text : entry.path.text)
    }
    if summary.kind == .file { fileDigest = sent }
    try files.endFile(entry)
  }

  private func checkpointIfDue(of files: StagedFiles, telling link: ContentLink) async throws {
    let (now, last) = (tally.position, staging.checkpoint.position)
    guard
      now.bytes - last.bytes >= ContentPosition.checkpointBytes
        || now.entries - last.entries >= Self.checkpointEntries
    else { return }
    let synced = try await saving.take()?.value
    saving = try startCheckpoint(of: files)
    if let synced { try await link.send(synced) }
  }

  private func startCheckpoint(of files: StagedFiles) throws -> Task<ContentPosition, any Error> {
    let (checkpoint, unsynced) = try files.makeCheckpoint(at: tally.position)
    staging.checkpoint = checkpoint
    staging.checkpoint.digest = fileDigest
    let growing = files.unfinished?.file
    // Detached, since this actor's thread may not be free again until the next checkpoint is due.
    return Task.detached { [syncer, database, staging] in
      try await syncer.run(unsynced.sync)
      syncer.post { growing?.releaseCache() }
      try await database.write(staging.save)
      return checkpoint.position
    }
  }
}
