import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Glibc

/// Reads and hashes one transfer's content and writes it to a sink, in one pass on a thread of its own.
actor ContentSender {
  /// How often a file that changes under the reading is begun, before it is left out.
  private static let attemptsPerFile = 3

  private let worker: WorkerExecutor
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  private let runtime: Runtime
  private let content: OutgoingContent
  private let spool: Folder
  private let upload: UploadProgress?
  private let digest: RunningDigest
  private let checksums: ChecksumPool
  private let activity: TransferActivity
  private let buffer = RawBuffer(size: ContentLimits.pieceBytes)
  private var position = ContentPosition() {
    didSet { activity.notePassed(entries: position.entries) }
  }
  private var syncedBytes: Int64 = 0
  /// What an error is about.
  private var currentPath = RelativePath.top

  init(
    _ content: OutgoingContent, spool: Folder, upload: UploadProgress?, digest: RunningDigest,
    checksums: ChecksumPool, activity: TransferActivity, runtime: Runtime
  ) {
    worker = WorkerExecutor(runtime.worker(named: "send"))
    self.runtime = runtime
    self.content = content
    self.spool = spool
    self.upload = upload
    self.digest = digest
    self.checksums = checksums
    self.activity = activity
  }

  /// Returns once the receiver has closed the connection, or throws a `Failure` that ends the
  /// transfer. `onStart` is called when the receiver has said where to start.
  func send(
    _ id: TransferID, to sink: some ContentSink, onStart: @Network (ContentPosition) -> Void
  )
    async throws(Failure)
  {
    var sink = sink
    defer {
      sink.close()
      activity.noteWaiting(for: .peer)
    }
    do {
      position = try await sink.open(id)
      syncedBytes = position.bytes
      await onStart(position)
      activity.noteWaiting(for: .disk)
      try await digest.running(withSHA256: !sink.features.contains(.checksums), on: runtime) {
        try await sendEntries(to: &sink)
      }
      activity.noteWaiting(for: .peer)
      try await sink.write(.end)
      try await sink.flush()
      // Closing first could reset the connection under what the receiver has yet to read.
      while true { _ = try await sink.nextReply() }
    } catch {
      guard error.isInterruption else { throw .sending(currentName, error) }
    }
  }

  private var currentName: String {
    currentPath.names.isEmpty ? content.summary.name.text : currentPath.text
  }

  private func sendEntries(to sink: inout some ContentSink) async throws {
    var reader = try SourceReader(content, spool: spool, skipping: position.entries)
    guard !content.summary.isUpdate else { return try await sendChanges(from: &reader, to: &sink) }
    while let listed = try reader.next() { try await send(listed, from: &reader, to: &sink) }
  }

  private func sendChanges(from reader: inout SourceReader, to sink: inout some ContentSink)
    async throws
  {
    var batch = try reader.nextBatch()
    while !batch.isEmpty {
      try await sink.write(.list(EntryList(batch.map(\.listItem))))
      try await sink.flush()
      // Read while the receiver compares.
      let following = try reader.nextBatch()
      var changes = ChangeFilter(isInPlace: content.source.path != nil, buffer: buffer)
      for (listed, verdict) in try await zip(batch, verdicts(on: batch, from: &sink)) {
        // A file that was begun over an earlier link is finished, whatever the verdict.
        if position.offset == 0,
          try await changes.passOver(listed, verdict, from: &reader, to: &sink)
        {
          position.entries += 1
          continue
        }
        try await changes.tellUnchanged(to: &sink)
        try await send(listed, from: &reader, to: &sink)
      }
      try await changes.tellUnchanged(to: &sink)
      batch = following
    }
  }

  private func verdicts(on batch: [SourceEntry], from sink: inout some ContentSink) async throws
    -> [Verdict]
  {
    activity.noteWaiting(for: .peer)
    defer { activity.noteWaiting(for: .disk) }
    while true {
      switch try await sink.nextReply() {
      case .synced(let synced): syncedBytes = synced.bytes
      case .verdicts(let verdicts) where verdicts.count == batch.count: return verdicts
      case .verdicts: throw FormatError("its verdicts do not fit the list")
      }
    }
  }

  private func send(
    _ listed: SourceEntry, from reader: inout SourceReader, to sink: inout some ContentSink
  ) async throws {
    currentPath = listed.entry.path
    if listed.entry.kind != .file {
      try await sink.write(.entry(listed.entry))
      position.finishEntry(listed.entry.kind)
    } else if content.source.path == nil {
      let isSparse = content.summary.details.holeBytes > 0
      guard
        let hashes = try await sendData(
          of: reader.open(listed), listed, isSparse: isSparse, sharing: sharedChecksum(of: listed),
          to: &sink)
      else {
        throw SystemError("read the upload's copy to its end", code: ENODATA)
      }
      try await endFile(hashes, to: &sink)
    } else if let reason = try await sendInPlace(listed, from: &reader, to: &sink) {
      try await skip(because: reason, to: &sink)
    }
  }

  /// Sends a file from where it lies, as it is now. Returns why it has to be left out, if it has.
  private func sendInPlace(
    _ listed: SourceEntry, from reader: inout SourceReader, to sink: inout some ContentSink
  ) async throws -> SkippedList.Reason? {
    var past = FileVersionCheck.Past(listed)
    for attempt in 1...Self.attemptsPerFile {
      do {
        let file = try reader.open(listed)
        let status = try file.status()
        guard status.kind == .file else { return .vanished }
        let check = FileVersionCheck(
          file, status: status, past: past, isResumed: attempt == 1 && position.offset > 0)
        if attempt > 1 { try await amend(.discarded, to: &sink) }
        if status.size != listed.size { try await amend(.resized, to: &sink) }
        // Only a version tag shows that other members' transfers read the same bytes.
        let isShareable = attempt == 1 && check.opened.entry.version != nil
        let hashes = try await sendData(
          of: file, check.opened, isSparse: status.holeBytes > 0,
          sharing: isShareable ? sharedChecksum(of: check.opened) : nil, to: &sink)
        if let hashes, try await check.confirms(hashes.checksum, buffer: buffer, runtime: runtime) {
          try await endFile(hashes, to: &sink)
          return nil
        }
        (past.largestSize, past.checksum) = (max(past.largestSize, status.size), hashes?.checksum)
      } catch let error as SystemError where !error.isInterruption {
        guard content.summary.kind == .folder, sink.features.contains(.amendments) else {
          throw error
        }
        // If the whole folder has gone, as with its disk, no single file is to blame.
        currentPath = .top
        let wasReplaced = try reader.reopenTop()
        currentPath = listed.entry.path
        guard wasReplaced else { return error.isMissingFile ? .vanished : .unreadable }
      }
    }
    return .changing
  }

  private func sharedChecksum(of file: SourceEntry) -> SharedChecksum {
    checksums.checksum(for: .init(file, of: content.source))
  }

  /// Sends the file's entry and the rest of its data, and returns the hashes of all of it. Nil if it
  /// turns out shorter than `listed` says, or is deleted on the way.
  private func sendData(
    of file: File, _ listed: SourceEntry, isSparse: Bool, sharing checksum: SharedChecksum?,
    to sink: inout some ContentSink
  ) async throws -> FileHashes? {
    let isInPlace = content.source.path != nil
    if position.offset == 0 || isInPlace && digest.length > listed.size { digest.reset() }
    guard !isInPlace || position.offset <= listed.size else { return nil }
    let isCaughtUp = try await digest.begin(
      at: position, in: file, from: listed.start, sharing: checksum, buffer: buffer)
    guard isCaughtUp else { return nil }
    try await sink.write(.entry(listed.entry))
    var extents = Extents(of: file, isSparse: isSparse && sink.features.contains(.holes))
    while case let rest = try await bytesLeft(of: listed, flushing: &sink), rest > 0 {
      if isInPlace, position.offset > 0, try file.status().isDeleted { return nil }
      let (isHole, length) = try extents.extent(at: listed.start + position.offset)
      let wanted = Int(
        min(rest, length, Int64(isHole ? ContentLimits.holeBytes : ContentLimits.pieceBytes)))
      if isHole {
        await digest.add(hole: wanted, at: position.offset, buffer: buffer)
        try await write(.hole(wanted), of: wanted, to: &sink)
        continue
      }
      let count = try file.read(into: buffer[0..<wanted], at: listed.start + position.offset)
      guard count > 0 else { return nil }
      let bytes = UnsafeRawBufferPointer(buffer[0..<count])
      await digest.add(bytes, at: position.offset)
      try await write(.data(bytes), of: count, to: &sink)
    }
    return await digest.finish()
  }

  private func endFile(_ hashes: FileHashes, to sink: inout some ContentSink) async throws {
    try await sink.write(.endOfFile(hashes.digest))
    position.finishEntry(.file)
  }

  /// A transfer that is this one file fails instead.
  private func skip(because reason: SkippedList.Reason, to sink: inout some ContentSink)
    async throws
  {
    guard content.summary.kind == .folder, sink.features.contains(.amendments) else {
      throw reason == .changing ? Failure.sourceChanged(currentName) : .sourceGone(currentName)
    }
    try await amend(.skipped(.init(currentPath, because: reason)), to: &sink)
    position.skipEntry()
  }

  private func amend(_ amendment: ContentAmendment, to sink: inout some ContentSink) async throws {
    guard sink.features.contains(.amendments) else { throw Failure.sourceChanged(currentName) }
    try await sink.write(.amendment(amendment))
    guard amendment != .resized else { return }
    position.rewindEntry()
    syncedBytes = min(syncedBytes, position.bytes)
  }

  /// Of an upload that still arrives, it waits for more: 0 is the file's end.
  private func bytesLeft(of listed: SourceEntry, flushing sink: inout some ContentSink)
    async throws -> Int64
  {
    var size = listed.size
    if let upload {
      if upload.length <= position.offset { try await sink.flush() }
      activity.noteWaiting(for: .upload)
      size = try await upload.length(beyond: position.offset)
      activity.noteWaiting(for: .disk)
    }
    return size - position.offset
  }

  /// Writes `count` bytes of the file, once the window has room for them.
  private func write(_ piece: ContentPiece, of count: Int, to sink: inout some ContentSink)
    async throws
  {
    position.advance(by: count)
    activity.noteWaiting(for: .peer)
    defer { activity.noteWaiting(for: .disk) }
    while position.bytes - syncedBytes > ContentLimits.window {
      try await sink.flush()
      if case .synced(let synced) = try await sink.nextReply() { syncedBytes = synced.bytes }
    }
    try await sink.write(piece)
  }
}
