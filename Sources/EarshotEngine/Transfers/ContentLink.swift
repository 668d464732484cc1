import EarshotIO
import EarshotLinks
import EarshotProtocol

/// A transfer's own link. Whatever goes wrong with it is `Lost`, and so is never taken for trouble
/// with a disk, which ends a transfer for good.
struct ContentLink: Sendable {
  struct Lost: Error {
    let cause: any Error
  }

  private let link: Link

  init(_ link: Link) { self.link = link }

  func close() { link.close() }

  /// The frame waits in a buffer until that is full or flushed.
  func write(_ frame: some Frame) async throws {
    var writer = WireWriter()
    frame.writeFrame(to: &writer)
    try await marking { try await link.write(writer.bytes) }
  }

  func write(_ bytes: UnsafeRawBufferPointer) async throws {
    try await marking { try await link.write(bytes) }
  }

  func flush() async throws { try await marking { try await link.flush() } }

  func send(_ frame: some Frame) async throws {
    try await write(frame)
    try await flush()
  }

  /// Skips frames of other types.
  func receive<Wanted: Frame>(_ type: Wanted.Type) async throws -> Wanted {
    while true {
      let frame = try await receiveBody(of: receiveHeader())
      if let wanted = try frame.decoded(as: type) { return wanted }
    }
  }

  func receiveHeader() async throws -> FrameHeader {
    try await marking { try await link.receiveHeader() }
  }

  func receiveBody(of header: FrameHeader) async throws -> RawFrame {
    guard header.bodyLength <= ContentEntry.frameLimit else {
      throw WireError("a frame is too long")
    }
    let space = RawBuffer(size: header.bodyLength)
    try await readExactly(into: space.bytes)
    return RawFrame(type: header.type, body: Array(space.bytes))
  }

  func readExactly(into buffer: UnsafeMutableRawBufferPointer) async throws {
    try await marking { try await link.readExactly(into: buffer) }
  }

  private func marking<Value>(_ work: () async throws -> Value) async throws -> Value {
    // A link that never has to wait would not notice otherwise.
    try Task.checkCancellation()
    do { return try await work() } catch { throw Lost(cause: error) }
  }
}
