import EarshotProtocol

extension Frame {
  var framed: [UInt8] {
    var writer = WireWriter()
    writeFrame(to: &writer)
    return writer.bytes
  }
}

/// Cuts a stream of bytes into frames.
struct FrameSplitter {
  private let bodyLimit: Int
  private var pending: [UInt8] = []

  init(bodyLimit: Int) { self.bodyLimit = bodyLimit }

  /// The frames that `bytes` complete.
  mutating func split(_ bytes: some Sequence<UInt8>) throws(WireError) -> [RawFrame] {
    var rest = (pending + bytes)[...]
    var frames: [RawFrame] = []
    while rest.count >= FrameHeader.size {
      let header = try FrameHeader(wireBytes: Array(rest.prefix(FrameHeader.size)))
      guard header.bodyLength <= bodyLimit else { throw WireError("a frame is too long") }
      let body = rest.dropFirst(FrameHeader.size).prefix(header.bodyLength)
      guard body.count == header.bodyLength else { break }
      frames.append(RawFrame(type: header.type, body: Array(body)))
      rest = rest[body.endIndex...]
    }
    pending = Array(rest)
    return frames
  }
}
