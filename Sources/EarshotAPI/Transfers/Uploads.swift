import EarshotEngine
import EarshotHTTP

/// A request body that is one file.
struct BodyUpload: Upload {
  private let body: RequestBody
  private var buffer: [UInt8] = []

  init(_ body: RequestBody) { self.body = body }

  mutating func next() async throws -> UploadPiece? {
    try await body.read(into: &buffer) ? .bytes(buffer[...]) : nil
  }
}

/// A request body that is `multipart/form-data`.
struct FormUpload: Upload {
  private let body: RequestBody
  private var parser: MultipartParser
  private var buffer: [UInt8] = []

  init(_ body: RequestBody, boundary: [UInt8]) {
    self.body = body
    parser = MultipartParser(boundary: boundary)
  }

  mutating func next() async throws -> UploadPiece? {
    while true {
      if let piece = try parse(isAtEnd: false) { return piece }
      guard try await body.read(into: &buffer) else { return try parse(isAtEnd: true) }
      parser.add(buffer)
    }
  }

  /// Swift 6.3.1's optimiser crashes when these two typed throws are in the async function.
  @inline(never) private mutating func parse(isAtEnd: Bool) throws -> UploadPiece? {
    guard isAtEnd else { return try parser.next() }
    try parser.checkEnded()
    return nil
  }
}
