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
      if let piece = try parser.next() { return piece }
      guard try await body.read(into: &buffer) else {
        try parser.checkEnded()
        return nil
      }
      parser.add(buffer)
    }
  }
}
