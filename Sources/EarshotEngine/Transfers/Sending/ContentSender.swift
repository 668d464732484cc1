import EarshotIO
import EarshotModels
import EarshotProtocol

/// Reads, hashes, encrypts and sends one transfer's content, in one pass on a thread of its own.
actor ContentSender {
  private let worker = Worker(named: "send")
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  private let link: ContentLink
  private let parcel: Parcel
  private let spool: Folder
  private let upload: GrowingFile?
  private let digest: RunningDigest
  /// Has room for a frame's header before the data, so that both go out in one call.
  private let buffer = RawBuffer(size: FrameHeader.size + ContentData.usualSize)
  private var position = ContentPosition()
  private var syncedBytes: Int64 = 0
  /// What an error is about.
  private var currentPath = RelativePath.top

  init(
    over link: ContentLink, parcel: Parcel, spool: Folder, upload: GrowingFile?,
    digest: RunningDigest
  ) {
    self.link = link
    self.parcel = parcel
    self.spool = spool
    self.upload = upload
    self.digest = digest
  }

  /// Returns once the receiver has closed the link, or throws a `Failure` that ends the transfer.
  /// `onAnswer` is called when the receiver has said where to start.
  func send(_ id: TransferID, onAnswer: @Network (ContentPosition) -> Void) async throws(Failure) {
    defer { link.close() }
    do {
      try await link.send(ContentRequest(id: id))
      position = try await link.receive(ContentPosition.self)
      syncedBytes = position.bytes
      await onAnswer(position)
      try await sendEntries()
      try await link.send(ContentEnd())
      // Closing first could reset the connection under what the receiver has yet to read.
      while true { _ = try await link.receive(ContentPosition.self) }
    } catch {
      guard error.isInterruption else { throw .sending(currentName, error) }
    }
  }

  private var currentName: String {
    currentPath.names.isEmpty ? parcel.summary.name.text : currentPath.text
  }

  private func sendEntries() async throws {
    var reader = try SourceReader(parcel, spool: spool, skipping: position.entries)
    while let listed = try reader.next() {
      currentPath = listed.entry.path
      try await link.write(listed.entry)
      if listed.entry.kind == .file { try await sendFile(reader.open(listed), listed) }
      position.finishEntry(listed.entry.kind)
    }
  }

  private func sendFile(_ file: File, _ listed: SourceEntry) async throws {
    try checkVersion(of: file, listed)
    let isCaughtUp = try digest.begin(at: position, buffer: buffer) {
      try file.read(into: $0, at: listed.start + $1)
    }
    guard isCaughtUp else { throw Failure.sourceChanged(currentName) }
    while case let wanted = try await nextLength(of: listed), wanted > 0 {
      let space = buffer[FrameHeader.size..<FrameHeader.size + wanted]
      let count = try file.read(into: space, at: listed.start + position.offset)
      // Looking after each read means that no byte of a later version is ever sent.
      try checkVersion(of: file, listed)
      guard count > 0 else { throw Failure.sourceChanged(currentName) }
      try await sendBuffer(count)
    }
    try await link.write(ContentDigest(digest.finish()))
  }

  /// How much to read next: 0 at the file's end.
  private func nextLength(of listed: SourceEntry) async throws -> Int {
    var size = listed.size
    if let upload {
      if upload.length <= position.offset { try await link.flush() }
      size = try await upload.length(beyond: position.offset)
    }
    return Int(min(size - position.offset, Int64(ContentData.usualSize)))
  }

  private func sendBuffer(_ count: Int) async throws {
    let frame = buffer[0..<FrameHeader.size + count]
    frame.copyBytes(from: FrameHeader(type: ContentData.type, bodyLength: count).wireBytes)
    digest.add(UnsafeRawBufferPointer(rebasing: frame[FrameHeader.size...]), at: position.offset)
    position.advance(by: count)
    while position.bytes - syncedBytes > ContentPosition.window {
      try await link.flush()
      syncedBytes = try await link.receive(ContentPosition.self).bytes
    }
    try await link.write(UnsafeRawBufferPointer(frame))
  }

  private func checkVersion(of file: File, _ listed: SourceEntry) throws {
    guard parcel.source.path != nil else { return }
    let status = try file.status()
    guard !status.isDeleted else { throw Failure.sourceGone(currentName) }
    guard listed.matches(status) else { throw Failure.sourceChanged(currentName) }
  }
}
