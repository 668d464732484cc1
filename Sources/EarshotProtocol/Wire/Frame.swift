/// One unit of talk on a link.
///
/// Each subject has a range of type numbers: links 1 to 15, invitations 16 to 31, sessions 32 to
/// 39, messages 40 to 47, transfers 48 to 79, streams 80 to 95. Unknown types are skipped.
package protocol Frame: WireValue {
  static var type: UInt8 { get }
}

extension Frame {
  /// Appends the header and the body.
  package func writeFrame(to writer: inout WireWriter) {
    let start = writer.bytes.count
    writer.write(FrameHeader(type: Self.type, bodyLength: 0), self)
    let length = writer.bytes.count - start - FrameHeader.size
    writer.bytes.replaceSubrange(
      start..<start + FrameHeader.size,
      with: FrameHeader(type: Self.type, bodyLength: length).wireBytes)
  }
}

/// A 32-bit length, which counts the type byte and the body, and then the type byte.
package struct FrameHeader: WireValue {
  package static let size = 5

  package let type: UInt8
  package let bodyLength: Int

  package init(type: UInt8, bodyLength: Int) {
    self.type = type
    self.bodyLength = bodyLength
  }

  package init(from reader: inout WireReader) throws(WireError) {
    let length: UInt32 = try reader.read()
    guard length > 0 else { throw WireError("a frame has length 0") }
    self.init(type: try reader.read(), bodyLength: Int(length) - 1)
  }

  package func write(to writer: inout WireWriter) { writer.write(UInt32(bodyLength + 1), type) }
}

/// A frame whose body has not been read yet.
package struct RawFrame: Sendable, Equatable {
  package let type: UInt8
  package let body: [UInt8]

  package init(type: UInt8, body: [UInt8]) {
    self.type = type
    self.body = body
  }

  /// The frame as `Wanted`, or nil if it is of another type.
  package func decoded<Wanted: Frame>(as _: Wanted.Type) throws(WireError) -> Wanted? {
    type == Wanted.type ? try Wanted(wireBytes: body) : nil
  }
}
