import EarshotIO
import EarshotModels
import EarshotProtocol

/// Frames over one mutual TLS connection, whatever pipe lies under it.
///
/// One executor at a time may use it, with one task that reads and one that writes.
package final class Link: Sendable {
  package let route: Route
  let tls: TLSConnection

  init(tls: TLSConnection, route: Route) {
    self.tls = tls
    self.route = route
  }

  package var peer: PeerID { tls.peer }

  package func send(_ frame: some Frame) async throws {
    var writer = WireWriter()
    frame.writeFrame(to: &writer)
    try await write(writer.bytes)
    try await flush()
  }

  /// The next frame. `progress` is called for each piece of it that arrives.
  package func receive(limit: Int, progress: () -> Void = {}) async throws -> RawFrame {
    let header = try await receiveHeader()
    guard header.bodyLength <= limit else {
      throw WireError("a frame of \(header.bodyLength) bytes is past the limit of \(limit)")
    }
    progress()
    return RawFrame(
      type: header.type, body: try await tls.read(exactly: header.bodyLength, progress: progress))
  }

  /// The caller checks the length, and then reads the body itself.
  package func receiveHeader() async throws -> FrameHeader {
    try FrameHeader(wireBytes: await tls.read(exactly: FrameHeader.size))
  }

  /// Returns the number of bytes read, at least 1.
  package func read(into buffer: UnsafeMutableRawBufferPointer) async throws -> Int {
    try await tls.read(into: buffer)
  }

  package func readExactly(into buffer: UnsafeMutableRawBufferPointer) async throws {
    var filled = 0
    while filled < buffer.count {
      filled += try await read(into: .init(rebasing: buffer[filled...]))
    }
  }

  /// On a bulk link the bytes may wait in a buffer until `flush`.
  package func write(_ bytes: UnsafeRawBufferPointer) async throws { try await tls.write(bytes) }
  package func write(_ bytes: [UInt8]) async throws { try await tls.write(bytes) }
  package func flush() async throws { try await tls.flush() }

  /// For any thread. Reads and writes that are waiting throw.
  package func close() { tls.close() }
}

extension Link {
  /// The next frame of the wanted type, among the small ones that open a link.
  func expect<Wanted: Frame>(_: Wanted.Type) async throws -> Wanted {
    for _ in 0..<16 {
      let frame = try await receive(limit: Hello.sizeLimit)
      if let wanted = try frame.decoded(as: Wanted.self) { return wanted }
      if let goodbye = try frame.decoded(as: Goodbye.self) { throw Refusal(cause: goodbye.cause) }
    }
    throw WireError("it sent no \(Wanted.self)")
  }
}

/// One end has turned the other away, so dialling again at once would be of no use.
struct Refusal: Error {
  let cause: Failure
}
