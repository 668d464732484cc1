import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import Glibc

/// Reads, checks and stages one transfer's content, on a thread of its own.
actor ContentReceiver {
  private let worker: WorkerExecutor
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  nonisolated let target: DownloadTarget
  private let runtime: Runtime
  private let digest: RunningDigest
  private let progress: Locked<Int64>
  private let activity: TransferActivity
  private var staging: StagingRecord
  private var summary: TransferSummary { target.summary }

  private let buffer = RawBuffer(size: ContentLimits.pieceBytes)
  private let checkpointer: Checkpointer
  private var validator: ContentValidator
  /// These two are nil unless there is an earlier copy to update.
  private var replica: Replica?
  private var comparison: ReplicaComparison?
  /// The file that is arriving.
  private var entry: ContentEntry?
  /// Of a transfer that is one file, once that is whole.
  private var fileDigest: SHA256Digest?
  /// Whether part of the file that is arriving came over an earlier link.
  private var isResumedFile = false
  private var hasUnsavedChanges = false
  private var acknowledgedBytes: Int64 = 0

  init(
    into staging: StagingRecord, for target: DownloadTarget, digest: RunningDigest,
    progress: Locked<Int64>, activity: TransferActivity, runtime: Runtime
  ) {
    worker = WorkerExecutor(runtime.worker(named: "receive"))
    checkpointer = Checkpointer(database: target.replicas.database, runtime: runtime)
    validator = ContentValidator(of: target.summary, resumingAt: ContentPosition())
    self.staging = staging
    self.target = target
    self.runtime = runtime
    self.digest = digest
    self.progress = progress
    self.activity = activity
  }

  /// Returns once all has arrived, is checked and is synced. After an interruption or on a full
  /// disk, all that has arrived is kept.
  func receive(from source: some ContentSource) async throws {
    var source = source
    activity.noteWaiting(for: .disk)
    let needsSHA256 = summary.kind == .file || !source.features.contains(.checksums)
    let files = try await openStaging()
    do {
      try await source.acknowledge(validator.position)
      try await digest.running(withSHA256: needsSHA256, on: runtime) {
        try await catchUpDigest(with: files)
        while try await receivePiece(from: &source, into: files) {}
      }
    } catch {
      try await checkpointer.finish()
      if hasUnsavedChanges, error.isInterruption || error.isDiskFull {
        try startCheckpoint(of: files)
        try await checkpointer.finish()
      }
      throw error
    }
    // This checkpoint is saved with the intent to move.
    let unsynced = Result { try makeCheckpoint(of: files, isLast: true).sync() }
    try await checkpointer.finish()
    try unsynced.get()
  }

  /// Moves what `receive` has staged into place.
  func moveIntoPlace(in senderFolder: FileName?, keeping versions: KeptVersions) async throws
    -> ContentMover.Outcome
  {
    let isAsOffered = validator.skipped == nil && !summary.isUpdate
    let (size, amended) = (validator.bytes, isAsOffered ? nil : validator.received)
    let mover = ContentMover(staging, to: target)
    guard let replica else {
      return try await mover.moveAsNew(into: senderFolder, size: size, amended: amended)
    }
    return try await mover.update(replica, size: size, amended: amended, keeping: versions)
  }

  /// Ends a move that a crash cut short. Nil if the content has to be sent again.
  func resumeMove() async throws -> ContentMover.Outcome? {
    try await ContentMover(staging, to: target).resume()
  }

  /// On its own thread, so that a transfer that is complete waits for no other's clean-up.
  func removeStaging() {
    // `StagingCleaner` tries again before it deletes the record, and logs what fails then.
    try? staging.removeFolder()
  }

  private func openStaging() async throws -> StagedFiles {
    let downloads = try target.disk.open(staging.downloads)
    replica = try await target.findReplica(in: downloads)
    // What was passed over as unchanged says nothing of a replica that has changed since.
    let files =
      staging.checkpoint.base == replica?.record.revision
      ? try StagedFiles(staging.folderName, in: downloads, at: staging.checkpoint) : nil
    if files == nil {
      staging.checkpoint = Checkpoint()
      staging.checkpoint.base = replica?.record.revision
      // Committed first, so that there is never a hidden folder that no record stands for.
      try await target.replicas.database.write(staging.save)
    }
    let opened =
      try files
      ?? StagedFiles(
        staging.folderName, in: downloads, kind: summary.kind, isNumbered: replica != nil)
    let (checkpoint, position) = (staging.checkpoint, staging.checkpoint.position)
    validator = ContentValidator(
      of: summary, resumingAt: position, skipped: checkpoint.skipped,
      unchanged: checkpoint.unchanged)
    comparison = replica.map {
      ReplicaComparison(with: $0, isResumed: files != nil, helper: runtime.worker(named: "stat"))
    }
    fileDigest = checkpoint.digest
    (isResumedFile, acknowledgedBytes) = (position.offset > 0, position.bytes)
    progress.withLock { $0 = validator.bytes }
    // How much an update brings is known only at its end.
    try opened.checkRoom(for: replica == nil ? max(summary.diskBytes - position.bytes, 0) : 0)
    return opened
  }

  /// Hashes the part of the file that arrived earlier. The sender hashes its copy meanwhile.
  private func catchUpDigest(with files: StagedFiles) async throws {
    if digest.length > validator.position.offset { digest.reset() }
    let isCaughtUp = try await digest.begin(
      at: validator.position, in: files.unfinished?.file, buffer: buffer)
    guard isCaughtUp else { throw Failure.checksumMismatch(summary.name.text) }
  }

  /// Returns false after the last one.
  private func receivePiece(from source: inout some ContentSource, into files: StagedFiles)
    async throws -> Bool
  {
    // `validator` moves on only once the disk has the piece, since a checkpoint may follow an error.
    var next = validator
    let offset = validator.position.offset
    var isCheckpointVoid = false
    activity.noteWaiting(for: .peer)
    let piece = try await source.next(into: buffer.bytes)
    activity.noteWaiting(for: .disk)
    switch piece {
    case .entry(let entry):
      try next.begin(entry)
      if let skipped = try await add(entry, to: files) {
        next = validator
        try next.amend(.skipped(skipped))
      }
    case .data(let bytes):
      try next.add(bytes: bytes.count)
      try extendFile(in: files, from: source) { try files.write(bytes, at: offset) }
      await digest.add(bytes, at: offset)
    case .hole(let count):
      try next.add(bytes: count)
      try extendFile(in: files, from: source) { try files.skip(to: offset + Int64(count)) }
      await digest.add(hole: count, at: offset, buffer: buffer)
    case .endOfFile(let sent):
      try next.endFile()
      try await endFile(sent, from: source, in: files)
    case .amendment(let amendment):
      try next.amend(amendment)
      guard amendment != .resized else { break }
      // A checkpoint that covers the discarded file cannot be resumed from, and is replaced at once.
      isCheckpointVoid = staging.checkpoint.files > validator.position.files
      try discardFile(in: files)
    case .list(let list):
      try await source.answer(
        with: comparison?.verdicts(on: list) ?? list.items.map { _ in .wanted })
      return true
    case .unchanged(let run):
      guard comparison != nil else { throw FormatError("entries are passed over that were wanted") }
      try next.pass(run)
    case .touched(let entry):
      guard comparison != nil, entry.kind == .file else {
        throw FormatError("a file that was wanted is only touched")
      }
      try next.checkPlace(of: entry)
      try files.note(entry)
    case .end:
      try validator.checkWhole()
      return false
    }
    validator = next
    hasUnsavedChanges = true
    progress.withLock { $0 = next.bytes }
    activity.notePassed(entries: next.position.entries)
    try await checkpointIfDue(files, telling: source, atOnce: isCheckpointVoid)
    return true
  }

  /// Returns what has to be left out instead.
  private func add(_ entry: ContentEntry, to files: StagedFiles) async throws -> Transfer.Skipped? {
    let number = validator.position.entries
    switch entry.kind {
    case .folder:
      try files.addFolder(entry)
    case .symlink(let target):
      guard try files.addSymlink(entry, to: target, number: number) else {
        return Transfer.Skipped(entry.path, because: .symlink)
      }
    case .file:
      let file = try files.beginFile(entry, number: number)
      self.entry = entry
      _ = try await digest.begin(at: validator.position, in: file, buffer: buffer)
    }
    return nil
  }

  /// A file that is too large for the disk is left out of its folder, if the sender can skip it.
  private func extendFile(
    in files: StagedFiles, from source: some ContentSource, by write: () throws -> Void
  ) throws {
    let maySkip = source.features.contains(.amendments)
    do {
      try write()
    } catch let error as SystemError where error.code == EFBIG && maySkip && summary.kind == .folder
    {
      let skipped = Transfer.Skipped(entry?.path ?? .top, because: .tooLarge)
      try discardFile(in: files)
      try validator.amend(.skipped(skipped))
      // On the next link the sender is asked for the entry after this one.
      throw ContentInterrupted(by: error)
    }
  }

  private func endFile(
    _ sent: FileDigest?, from source: some ContentSource, in files: StagedFiles
  ) async throws {
    guard let entry = entry.take() else { return }
    let arrived = await digest.finish()
    guard sent.map(arrived.matches) != false else {
      let mismatch = Failure.checksumMismatch(
        entry.path.names.isEmpty ? summary.name.text : entry.path.text)
      // A resumed file's start is of another version, or was damaged here.
      if !isResumedFile, await !source.willResendAfterMismatch() { throw mismatch }
      // The next link brings all of it.
      try discardFile(in: files)
      throw ContentInterrupted(by: mismatch)
    }
    isResumedFile = false
    if summary.kind == .file { fileDigest = arrived.sha256 }
    try files.endFile(entry, number: validator.position.entries, checksum: arrived.checksum)
  }

  private func discardFile(in files: StagedFiles) throws {
    (entry, isResumedFile, hasUnsavedChanges) = (nil, false, true)
    validator.rewindFile()
    acknowledgedBytes = min(acknowledgedBytes, validator.position.bytes)
    digest.reset()
    try files.discardFile()
  }

  /// Whether the sender may be waiting to hear of a checkpoint before its next piece.
  private var isWindowFull: Bool {
    validator.position.bytes - acknowledgedBytes > ContentLimits.window
      - Int64(ContentLimits.holeBytes)
  }

  /// It waits for the checkpoint before only if it must, so a slow disk gets fewer and larger ones.
  private func checkpointIfDue(
    _ files: StagedFiles, telling source: some ContentSource, atOnce: Bool
  )
    async throws
  {
    guard atOnce || isWindowFull || !checkpointer.isBusy else { return }
    repeat {
      // The sender reads these only as its window fills, so many small steps would clog the link.
      if let synced = try await checkpointer.finish(),
        isWindowFull || abs(synced.bytes - acknowledgedBytes) >= ContentLimits.checkpointBytes / 2
      {
        acknowledgedBytes = synced.bytes
        try await source.acknowledge(synced)
      }
      if atOnce || isWindowFull
        || checkpointer.isDue(at: validator.position, after: staging.checkpoint)
      {
        try startCheckpoint(of: files)
      }
    } while isWindowFull
  }

  private func startCheckpoint(of files: StagedFiles) throws {
    let unsynced = try makeCheckpoint(of: files)
    checkpointer.start(saving: staging, after: unsynced, growing: files.unfinished?.file)
  }

  /// Puts it in `staging`, and returns what has to be synced before that is saved.
  private func makeCheckpoint(of files: StagedFiles, isLast: Bool = false) throws -> UnsyncedItems {
    var (checkpoint, unsynced) = try files.makeCheckpoint(at: validator.position, isLast: isLast)
    (checkpoint.digest, checkpoint.base) = (fileDigest, staging.checkpoint.base)
    (checkpoint.skipped, checkpoint.unchanged) = (validator.skipped, validator.unchanged)
    staging.checkpoint = checkpoint
    hasUnsavedChanges = false
    return unsynced
  }
}
