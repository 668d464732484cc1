import EarshotDomain
import EarshotEncoding
import EarshotModels

// What travels on a transfer's own link, in the order in which it is declared here.

/// The sender's first frame.
package struct ContentRequest: Frame, Equatable {
  package static let type: UInt8 = 56

  package var id: TransferID

  package init(id: TransferID) { self.id = id }
  package init(from reader: inout BinaryReader) throws(FormatError) { id = try reader.read() }
  package func write(to writer: inout BinaryWriter) { writer.write(id) }
}

/// How much the receiver holds, synced: first as its answer, and then after each checkpoint.
extension ContentPosition: Frame {
  package static let type: UInt8 = 57

  package init(from reader: inout BinaryReader) throws(FormatError) {
    let entries = try reader.readCount(upTo: ContentEntry.mostInTransfer)
    try self.init(
      entries: Int(entries), files: Int(reader.readCount(upTo: entries)),
      offset: reader.readCount(), bytes: reader.readCount())
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(Int64(entries), Int64(files), offset, bytes)
  }
}

extension ContentEntry: Frame {
  package static let type: UInt8 = 58
  /// Holds the longest path.
  package static let frameLimit = 512 * 1024

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      path: reader.read(), kind: reader.read(), permissions: reader.read(), modified: reader.read())
    if !reader.isAtEnd { version = try reader.readVersion() }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(path, kind, permissions, modified)
    writer.write(version: version)
  }
}

/// The body of a frame of this type is the next bytes of the current file, and is never copied.
package enum ContentData {
  package static let type: UInt8 = 59
}

/// The next bytes of the current file are a hole. Only for a receiver that has `sparseFiles`.
package struct ContentHole: Frame, Equatable {
  package static let type: UInt8 = 63

  package var length: Int

  package init(length: Int) { self.length = length }

  package init(from reader: inout BinaryReader) throws(FormatError) {
    length = Int(try reader.readCount(upTo: Int64(ContentLimits.holeBytes)))
  }

  package func write(to writer: inout BinaryWriter) { writer.write(Int64(length)) }
}

/// Ends a file, with the digest of all of it, whatever part this link has carried.
package struct ContentDigest: Frame, Equatable {
  package static let type: UInt8 = 60

  package var digest: SHA256Digest

  package init(_ digest: SHA256Digest) { self.digest = digest }
  package init(from reader: inout BinaryReader) throws(FormatError) { digest = try reader.read() }
  package func write(to writer: inout BinaryWriter) { writer.write(digest) }
}

/// In place of a `ContentDigest`, for a receiver that has `checksums`.
extension Checksum: Frame {
  package static let type: UInt8 = 64
}

/// Only for a receiver that has the capability `amendedContent`.
extension ContentAmendment: Frame {
  package static let type: UInt8 = 62

  package init(from reader: inout BinaryReader) throws(FormatError) {
    switch try reader.read(UInt8.self) {
    case 0: self = .resized
    case 1: self = .discarded
    case 2: self = .skipped(try Transfer.Skipped(path: reader.read(), reason: reader.read()))
    default: throw FormatError("an amendment is of no known kind")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    switch self {
    case .resized: writer.write(UInt8(0))
    case .discarded: writer.write(UInt8(1))
    case .skipped(let item): writer.write(UInt8(2), item.path, item.reason)
    }
  }
}

/// The sender's last frame. Without it, nothing is moved to the downloads folder.
package struct ContentEnd: Frame, Equatable {
  package static let type: UInt8 = 61

  package init() {}
  package init(from reader: inout BinaryReader) {}
  package func write(to writer: inout BinaryWriter) {}
}
