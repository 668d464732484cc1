import EarshotDomain
import EarshotEngine
import EarshotFiles
import EarshotHTTP
import EarshotModels
import EarshotSystem

/// The steps of an `IncomingItem`, as content for the engine to stage.
struct UploadSource: ContentSource {
  private let item: IncomingItem
  private let hasStarted = Locked(false)
  private var current: (file: Offer.File, body: BodyCursor, rest: Int64)?

  init(_ item: IncomingItem) { self.item = item }

  func open() -> TransferID { item.id }
  func close() {}
  func willResendAfterMismatch() async -> Bool { await item.noteMismatch() }

  /// Throws if the engine has lost files that were answered for, since none can be asked for again.
  func acknowledge(_ position: ContentPosition) async throws {
    guard !hasStarted.withLock({ exchange(&$0, with: true) }) else { return }
    guard await item.arrived.map({ $0 == position.files }) ?? (position.files > 0) else {
      throw Failure.senderStopped
    }
  }

  mutating func next(into buffer: UnsafeMutableRawBufferPointer) async throws -> ContentPiece {
    guard var upload = current.take() else { return try await nextStep() }
    do {
      try Task.checkCancellation()
      if upload.rest == 0, try await upload.body.isAtEnd() {
        return .endOfFile(upload.file.digest.map(FileDigest.sha256))
      }
      guard upload.rest > 0, let bytes = try await upload.body.read(upTo: upload.rest, into: buffer)
      else { throw Failure.senderStopped }
      upload.rest -= Int64(bytes.count)
      current = upload
      return .data(bytes)
    } catch {
      throw ContentInterrupted(by: error)
    }
  }

  private mutating func nextStep() async throws -> ContentPiece {
    switch await item.nextStep() {
    case .file(let upload):
      current = (upload.file, BodyCursor(upload.body), upload.file.size)
      return .entry(upload.file.entry)
    case .skip(let path):
      let reason = SkippedList.Reason.interrupted.rawValue
      return .amendment(.skipped(.init(path: path == .top ? "." : path.text, reason: reason)))
    case .end:
      return .end
    case nil:
      throw CancellationError()
    }
  }
}
