import EarshotModels

/// The first frame on a stream's link, from the writer.
package struct StreamOffer: Frame {
  package static let type: UInt8 = 80
  package static let nameBytes = 1...255

  package let id: StreamID
  package let session: SessionID
  package let name: String
  /// An earlier link has carried bytes, so a receiver that does not know the stream cannot take it.
  package let isResuming: Bool

  package init(id: StreamID, session: SessionID, name: String, isResuming: Bool) {
    self.id = id
    self.session = session
    self.name = name
    self.isResuming = isResuming
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      id: reader.read(), session: reader.read(), name: reader.read(), isResuming: reader.read())
    guard Self.nameBytes.contains(name.utf8.count) else {
      throw WireError("a stream's name has the wrong length")
    }
  }

  package func write(to writer: inout WireWriter) { writer.write(id, session, name, isResuming) }
}

/// From the receiver: its reader has taken this many bytes. The first on a link asks for the rest.
package struct StreamProgress: Frame {
  package static let type: UInt8 = 81

  package let offset: Int64

  package init(offset: Int64) { self.offset = offset }
  package init(from reader: inout WireReader) throws(WireError) { offset = try reader.read() }
  package func write(to writer: inout WireWriter) { writer.write(offset) }
}

/// A frame whose whole body is the next bytes of the stream. An empty one is the end.
package enum StreamData {
  package static let type: UInt8 = 82
  package static let sizeLimit = 256 * 1024
  /// How far the writer runs ahead of the reader, and so how much it keeps to send again.
  package static let window = 4 << 20
}

/// How a stream has ended. It goes on the control link, since the stream's own may be full.
package struct StreamOutcome: Frame {
  package static let type: UInt8 = 83

  package let id: StreamID
  package let state: ByteStream.State
  package let transferred: Int64
  package let error: Failure?

  package init(id: StreamID, state: ByteStream.State, transferred: Int64, error: Failure?) {
    self.id = id
    self.state = state
    self.transferred = transferred
    self.error = error
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      id: reader.read(), state: reader.read(), transferred: reader.read(), error: reader.read())
    guard state.isSettled, transferred >= 0 else {
      throw WireError("a stream's outcome is no ending")
    }
  }

  package func write(to writer: inout WireWriter) { writer.write(id, state, transferred, error) }
}
