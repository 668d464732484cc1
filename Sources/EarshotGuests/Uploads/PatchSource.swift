import EarshotDomain
import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotSystem

/// The body of one tus `PATCH`, as content for the engine to stage.
///
/// A body that ends before the upload does is an interruption, so the engine syncs what it has. Every
/// offset that a guest is told is therefore on the disk.
struct PatchSource: ContentSource {
  enum Ending: Error { case bodyEnded, offsetMismatch }

  /// Nil if the reading has not ended in one of these ways.
  let ending = Locked<Ending?>(nil)

  private let id: TransferID
  private let plan: UploadPlan
  private let offset: Int64
  private var body: BodyCursor
  /// Where the engine wants the content from.
  private let start = Locked<ContentPosition?>(nil)
  private var position: ContentPosition?
  private var isInFile = false

  init(_ id: TransferID, plan: UploadPlan, offset: Int64, body: RequestBody?) {
    self.id = id
    self.plan = plan
    self.offset = offset
    self.body = BodyCursor(body)
  }

  func open() -> TransferID { id }
  func acknowledge(_ position: ContentPosition) { start.withLock { $0 = $0 ?? position } }
  func close() {}

  mutating func next(into buffer: UnsafeMutableRawBufferPointer) async throws -> ContentPiece {
    try Task.checkCancellation()
    guard var place = position ?? start.withLock({ $0?.bytes == offset ? $0 : nil }) else {
      throw end(.offsetMismatch)
    }
    defer { position = place }
    guard place.entries < plan.entries.count else {
      guard try await interruptibly({ try await body.isAtEnd() }) else {
        throw Failure.uploadTooLong
      }
      return .end
    }
    let planned = plan.entries[place.entries]
    guard isInFile else {
      if planned.entry.kind == .file { isInFile = true } else { place.finishEntry(.folder) }
      return .entry(planned.entry)
    }
    guard place.offset < planned.size else {
      isInFile = false
      place.finishEntry(.file)
      return .endOfFile(nil)
    }
    let rest = planned.size - place.offset
    guard let bytes = try await interruptibly({ try await body.read(upTo: rest, into: buffer) })
    else {
      throw end(.bodyEnded)
    }
    place.advance(by: bytes.count)
    return .data(bytes)
  }

  private func end(_ cause: Ending) -> ContentInterrupted {
    ending.withLock { $0 = cause }
    return ContentInterrupted(by: cause)
  }
}

private func interruptibly<Value>(_ read: () async throws -> Value) async throws -> Value {
  do { return try await read() } catch { throw ContentInterrupted(by: error) }
}

extension Failure {
  static let uploadTooLong = tooLarge(
    "upload_too_long", "The upload holds more bytes than it announced. Send it again.")
}
