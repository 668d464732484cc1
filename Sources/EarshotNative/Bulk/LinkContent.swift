import EarshotDomain
import EarshotEncoding
import EarshotEngine
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotRuntime

/// Writes a transfer's content as frames on a bulk link.
struct LinkContentSink: ContentSink {
  private let link: any BulkLink
  /// Small frames wait here, and go out in one TLS record with the header of the next data.
  private var pending = BinaryWriter()
  private var slowStart = SlowStart()
  let features: ContentFeatures

  init(_ link: any BulkLink, features: ContentFeatures) {
    self.link = link
    self.features = features
  }

  mutating func open(_ id: TransferID) async throws -> ContentPosition {
    try await onLink { try await link.send(ContentRequest(id: id)) }
    return try await onLink {
      try await link.read(ContentPosition.self, limit: ContentEntry.frameLimit)
    }
  }

  mutating func write(_ piece: ContentPiece) async throws {
    switch piece {
    case .entry(let entry): entry.writeFrame(to: &pending)
    case .hole(let length): ContentHole(length: length).writeFrame(to: &pending)
    case .endOfFile(.sha256(let digest)): ContentDigest(digest).writeFrame(to: &pending)
    case .endOfFile(.checksum(let checksum)): checksum.writeFrame(to: &pending)
    case .endOfFile(nil): break
    case .amendment(let amendment): amendment.writeFrame(to: &pending)
    case .end: ContentEnd().writeFrame(to: &pending)
    case .list(let list): list.writeFrame(to: &pending)
    case .unchanged(let run): run.writeFrame(to: &pending)
    case .touched(let entry): ContentTouch(entry).writeFrame(to: &pending)
    case .data(let bytes):
      for frame in slowStart.frames(for: bytes.count) {
        pending.write(FrameHeader(type: ContentData.type, bodyLength: frame.count))
        try await writePending()
        try await onLink { try await link.write(UnsafeRawBufferPointer(rebasing: bytes[frame])) }
      }
    }
    if pending.bytes.count >= 16 * 1024 { try await writePending() }
  }

  mutating func flush() async throws {
    try await writePending()
    try await onLink { try await link.flush() }
  }

  func nextReply() async throws -> ContentReply {
    while true {
      let frame = try await onLink { try await link.readFrame(limit: ContentEntry.frameLimit) }
      if let position = try frame.decoded(as: ContentPosition.self) { return .synced(position) }
      if let answer = try frame.decoded(as: ContentVerdicts.self) {
        return .verdicts(answer.verdicts)
      }
    }
  }

  func close() { link.close() }

  private mutating func writePending() async throws {
    guard !pending.bytes.isEmpty else { return }
    try await onLink { try await link.write(pending.bytes) }
    pending.bytes.removeAll(keepingCapacity: true)
  }
}

/// Reads a transfer's content from the frames on a bulk link.
struct LinkContentSource: ContentSource {
  /// On a slow link, data is handed on after this long, though the buffer is not full.
  private static let longestFill = Duration.milliseconds(200)

  let features: ContentFeatures
  private let link: any BulkLink
  private let runtime: Runtime
  /// What is left of the data frame that is being read.
  private var dataBytesLeft = 0
  /// What ended the last read of data, after the bytes that it returned.
  private var failure: (any Error)?

  init(_ link: any BulkLink, features: ContentFeatures, runtime: Runtime) {
    self.link = link
    self.features = features
    self.runtime = runtime
  }

  func open() async throws -> TransferID {
    try await onLink { try await link.read(ContentRequest.self, limit: ContentEntry.frameLimit).id }
  }

  func acknowledge(_ position: ContentPosition) async throws {
    try await onLink { try await link.send(position) }
  }

  func answer(with verdicts: [Verdict]) async throws {
    try await onLink { try await link.send(ContentVerdicts(verdicts)) }
  }

  mutating func next(into buffer: UnsafeMutableRawBufferPointer) async throws -> ContentPiece {
    try await onLink { try await readPiece(into: buffer) }
  }

  func close() { link.close() }

  private mutating func readPiece(into buffer: UnsafeMutableRawBufferPointer) async throws
    -> ContentPiece
  {
    if let failure { throw failure }
    while dataBytesLeft == 0 {
      let header = try await link.readHeader()
      guard header.type != ContentData.type else {
        dataBytesLeft = header.bodyLength
        continue
      }
      var body = BinaryReader(
        try await link.readBody(of: header, limit: ContentEntry.frameLimit).body)
      switch header.type {
      case ContentEntry.type: return .entry(try ContentEntry(from: &body))
      case ContentDigest.type: return .endOfFile(.sha256(try ContentDigest(from: &body).digest))
      case Checksum.type: return .endOfFile(.checksum(try Checksum(from: &body)))
      case ContentHole.type: return .hole(try ContentHole(from: &body).length)
      case ContentAmendment.type: return .amendment(try ContentAmendment(from: &body))
      case ContentEnd.type: return .end
      case EntryList.type: return .list(try EntryList(from: &body))
      case UnchangedEntries.type: return .unchanged(try UnchangedEntries(from: &body))
      case ContentTouch.type: return .touched(try ContentTouch(from: &body).entry)
      default: continue
      }
    }
    let count = min(dataBytesLeft, buffer.count)
    var filled = try await link.read(into: .init(rebasing: buffer[..<count]))
    let deadline = runtime.now + Self.longestFill
    do {
      while filled < count, runtime.now < deadline {
        filled += try await link.read(into: .init(rebasing: buffer[filled..<count]))
      }
    } catch {
      failure = error
    }
    dataBytesLeft -= filled
    return .data(UnsafeRawBufferPointer(rebasing: buffer[..<filled]))
  }
}

/// Marks whatever goes wrong with the link as an interruption, unless the peer broke the format.
private func onLink<Value>(_ work: () async throws -> Value) async throws -> Value {
  // A link that never has to wait would not notice a cancellation otherwise.
  try Task.checkCancellation()
  do { return try await work() } catch {
    throw error is FormatError ? error : ContentInterrupted(by: error)
  }
}
