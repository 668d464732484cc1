/// One message on a connection: a header, and a body of the type that the header names.
package protocol Frame: BinaryCodable {
  static var type: UInt8 { get }
}

extension Frame {
  /// The header and the body.
  package var framed: [UInt8] {
    var writer = BinaryWriter()
    writeFrame(to: &writer)
    return writer.bytes
  }

  /// Appends the header and the body.
  package func writeFrame(to writer: inout BinaryWriter) {
    writer.writeSized { writer in
      writer.bytes.append(Self.type)
      write(to: &writer)
    }
  }
}

/// A 32-bit length, which counts the type byte and the body, and then the type byte.
package struct FrameHeader: BinaryCodable {
  package static let size = 5

  package let type: UInt8
  package let bodyLength: Int

  package init(type: UInt8, bodyLength: Int) {
    self.type = type
    self.bodyLength = bodyLength
  }

  package init(from reader: inout BinaryReader) throws(FormatError) {
    let length: UInt32 = try reader.read()
    guard length > 0 else { throw FormatError("a frame has length 0") }
    self.init(type: try reader.read(), bodyLength: Int(length) - 1)
  }

  package func write(to writer: inout BinaryWriter) { writer.write(UInt32(bodyLength + 1), type) }
}

/// A frame whose body has not been read yet.
package struct RawFrame: Sendable, Equatable {
  package let type: UInt8
  package let body: [UInt8]

  package init(type: UInt8, body: [UInt8]) {
    self.type = type
    self.body = body
  }

  package init(_ frame: some Frame) {
    self.init(type: Swift.type(of: frame).type, body: frame.encoded)
  }

  /// The frame as `Wanted`, or nil if it is of another type.
  package func decoded<Wanted: Frame>(as _: Wanted.Type) throws(FormatError) -> Wanted? {
    type == Wanted.type ? try Wanted(encoded: body) : nil
  }
}
