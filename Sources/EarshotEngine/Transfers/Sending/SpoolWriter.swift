import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotRuntime

/// Copies one request's upload into the spool, on a thread of its own.
actor SpoolWriter {
  /// One file or folder at the top of the upload.
  private struct Draft {
    var content: OutgoingContent
    var entries = 0
    var listLength: Int64 = 0

    var size: Int64 { content.summary.size ?? 0 }
  }

  /// The draft that is being written.
  private struct Current {
    let index: Int
    let data: File
    var list: RecordWriter?
    /// The file that is being written, which is listed once its size is known.
    var file: (path: RelativePath, attributes: FileAttributes, start: Int64)?
    var isSparse = false
  }

  /// Each becomes a transfer for each recipient.
  private static let maxDrafts = 1000
  private static let writeBackBytes = 4 << 20

  private let worker: WorkerExecutor
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  private let runtime: Runtime
  private let spool: Folder
  private var upload: FingerprintedUpload?
  private var freeSpace: FreeSpaceGuard
  private let makeRoom: @Sendable (Int64) async -> Bool
  private var drafts: [Draft] = []
  private var folders: [FileName: Int] = [:]
  private var current: Current?
  private var unsynced = UnsyncedItems()
  private var bytesSinceWriteBack = 0
  let growth = UploadProgress()

  /// `makeRoom` is asked when the disk lacks room for so many bytes, and returns whether it has made any.
  init(
    _ upload: any Upload, into spool: Folder, fingerprinting: Bool, runtime: Runtime,
    makeRoom: @escaping @Sendable (Int64) async -> Bool
  ) {
    self.makeRoom = makeRoom
    worker = WorkerExecutor(runtime.worker(named: "spool"))
    self.runtime = runtime
    self.upload = FingerprintedUpload(upload, isWanted: fingerprinting)
    self.spool = spool
    freeSpace = FreeSpaceGuard(on: spool)
  }

  var fingerprint: [UInt8] { upload?.fingerprint() ?? [] }

  /// Reads the upload to its end, and keeps nothing but its fingerprint.
  func discardRest() async throws { while try await nextPiece() != nil {} }

  /// It is called for each piece too: the length may be unknown, and other uploads take room meanwhile.
  func reserve(_ bytes: Int64) async throws {
    while (try? freeSpace.spend(bytes)) == nil {
      guard await makeRoom(bytes) else { return try freeSpace.spend(bytes) }
    }
  }

  /// Starts an upload that is one file, and whose pieces are only bytes.
  func begin(_ name: FileName, with attributes: FileAttributes) throws -> Source {
    try begin(RelativePath([name]), .file, attributes)
    return drafts[0].content.source
  }

  /// Returns false at the upload's end.
  func copyPiece() async throws -> Bool {
    switch try await nextPiece() {
    case .entry(let path, let kind, let attributes): try begin(path, kind, attributes)
    case .bytes(let bytes):
      try await reserve(Int64(bytes.count))
      try bytes.withUnsafeBytes(append)
    case nil: return false
    }
    return true
  }

  /// Returns once all of the upload is synced.
  func copyRest() async throws -> [OutgoingContent] {
    while try await copyPiece() {
      guard !growth.isAbandoned else { throw CancellationError() }
    }
    try closeDraft()
    unsynced.add(spool)
    try unsynced.sync()
    return drafts.map(\.content)
  }

  /// For an upload that no transfer was made of.
  func removeFiles() {
    Spool.remove(
      drafts.flatMap { [$0.content.source.listName, $0.content.source.dataName] }, from: spool)
  }

  private func nextPiece() async throws -> UploadPiece? {
    // Taken out, so that its buffer has one owner and is filled again without a copy.
    var upload = self.upload.take()
    defer { self.upload = upload }
    return try await upload?.next()
  }

  private func begin(_ path: RelativePath, _ kind: EntryKind, _ attributes: FileAttributes)
    throws
  {
    guard let name = path.names.first else { return }
    let inner = RelativePath(path.names.dropFirst())
    try listFile()
    guard kind != .file || !inner.names.isEmpty else {
      try addDraft(name, .file, attributes)
      return beginData(with: attributes)
    }
    if let index = folders[name] {
      if index != current?.index { try reopenDraft(index) }
    } else {
      folders[name] = drafts.count
      try addDraft(name, .folder)
    }
    guard let index = current?.index else { return }
    drafts[index].entries += 1
    guard drafts[index].entries <= Limits.folderEntries else { throw Failure.tooManyEntries }
    switch kind {
    case .file:
      drafts[index].content.summary.files += 1
      current?.file = (inner, attributes, drafts[index].size)
      beginData(with: attributes)
    case .folder:
      try current?.list?.append(SourceEntry(uploaded: .folder, at: inner, with: attributes))
      if inner != .top { drafts[index].content.summary.details.folders += 1 }
    case .symlink(let target):
      try current?.list?.append(
        SourceEntry(symlinkTo: target, at: inner, modified: attributes.modified))
      drafts[index].content.summary.details.symlinks?.add(inner, because: .symlink)
    }
  }

  private func beginData(with attributes: FileAttributes) {
    guard let index = current?.index else { return }
    current?.isSparse = attributes.holeBytes > 0
    guard attributes.holeBytes > 0 else { return }
    let holeBytes = drafts[index].content.summary.details.holeBytes + attributes.holeBytes
    drafts[index].content.summary.details.holeBytes = min(holeBytes, BinaryReader.largestCount)
  }

  private func append(_ bytes: UnsafeRawBufferPointer) throws {
    guard let current else { return }
    let offset = drafts[current.index].size
    if current.isSparse {
      try current.data.append(leavingHoles: bytes, at: offset)
    } else {
      try current.data.write(bytes, at: offset)
    }
    drafts[current.index].content.summary.size = offset + Int64(bytes.count)
    growth.grow(to: drafts[current.index].size)
    bytesSinceWriteBack += bytes.count
    if bytesSinceWriteBack >= Self.writeBackBytes {
      current.data.startWriteBack()
      bytesSinceWriteBack = 0
    }
  }

  private func addDraft(
    _ name: FileName, _ kind: Transfer.Kind, _ attributes: FileAttributes = .init()
  ) throws {
    guard drafts.count < Self.maxDrafts else {
      throw Failure.tooLarge(
        "too_many_files",
        "One request takes \(Self.maxDrafts) separate files or folders. Put them in one folder.")
    }
    try closeDraft()
    var source = Source(id: runtime.randomID())
    source.attributes = attributes
    let summary = TransferSummary(name: name, kind: kind, size: 0, files: kind == .file ? 1 : 0)
    drafts.append(Draft(content: OutgoingContent(source: source, summary: summary)))
    current = Current(
      index: drafts.count - 1, data: try spool.makeFile(source.dataName),
      list: kind == .folder ? RecordWriter(try spool.makeFile(source.listName)) : nil)
  }

  private func reopenDraft(_ index: Int) throws {
    try closeDraft()
    let source = drafts[index].content.source
    current = Current(
      index: index, data: try spool.file(source.dataName, writable: true),
      list: RecordWriter(
        try spool.file(source.listName, writable: true), length: drafts[index].listLength))
  }

  private func listFile() throws {
    guard let index = current?.index, let (path, attributes, start) = current?.file.take() else {
      return
    }
    let size = drafts[index].size - start
    try current?.list?.append(
      SourceEntry(uploaded: .file, at: path, with: attributes, start: start, size: size))
  }

  private func closeDraft() throws {
    try listFile()
    guard let closing = current.take() else { return }
    unsynced.add(closing.data)
    guard var list = closing.list else { return }
    try list.flush()
    drafts[closing.index].listLength = list.length
    unsynced.add(list.file)
  }
}
