import EarshotModels

// What travels on a transfer's own link, in the order in which it is declared here.

/// The sender's first frame.
package struct ContentRequest: Frame, Equatable {
  package static let type: UInt8 = 56

  package var id: TransferID

  package init(id: TransferID) { self.id = id }
  package init(from reader: inout WireReader) throws(WireError) { id = try reader.read() }
  package func write(to writer: inout WireWriter) { writer.write(id) }
}

/// How much the receiver holds, synced: first as its answer, and then after each checkpoint.
package struct ContentPosition: Frame, Equatable {
  package static let type: UInt8 = 57

  /// The receiver syncs whenever this many more bytes have arrived.
  package static let checkpointBytes: Int64 = 8 << 20
  /// The sender stays within this many bytes of what is synced, so no crash loses more.
  package static let window: Int64 = 28 << 20

  /// How many entries are whole.
  package var entries = 0
  /// How many of those are files.
  package var files = 0
  /// How far into the next entry it has come.
  package var offset: Int64 = 0
  /// The bytes of all files so far, those up to `offset` included.
  package var bytes: Int64 = 0

  package init() {}

  package init(from reader: inout WireReader) throws(WireError) {
    entries = Int(try reader.readCount(upTo: ContentEntry.mostInTransfer))
    files = Int(try reader.readCount(upTo: Int64(entries)))
    offset = try reader.readCount()
    bytes = try reader.readCount()
  }

  package func write(to writer: inout WireWriter) {
    writer.write(Int64(entries), Int64(files), offset, bytes)
  }

  package mutating func advance(by count: Int) {
    offset += Int64(count)
    bytes += Int64(count)
  }

  package mutating func finishEntry(_ kind: Transfer.Kind) {
    entries += 1
    if kind == .file { files += 1 }
    offset = 0
  }
}

/// A file whose data follows, or a folder whose contents have gone before.
package struct ContentEntry: Frame, Equatable {
  package static let type: UInt8 = 58
  /// A folder's contents, and the folder itself.
  package static let mostInTransfer = Int64(Limits.folderEntries) + 1
  /// Holds the longest path.
  package static let frameLimit = 512 * 1024

  package var path: RelativePath
  package var kind: Transfer.Kind
  /// The nine permission bits, and so never setuid.
  package let permissions: UInt16
  /// Nil leaves the time of arrival.
  package var modified: FileTime?

  package init(path: RelativePath, kind: Transfer.Kind, permissions: UInt16, modified: FileTime?) {
    self.path = path
    self.kind = kind
    self.permissions = permissions & 0o777
    self.modified = modified
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      path: reader.read(), kind: reader.read(), permissions: reader.read(), modified: reader.read())
  }

  package func write(to writer: inout WireWriter) {
    writer.write(path, kind, permissions, modified)
  }
}

/// The body of a frame of this type is the next bytes of the current file, and is never copied.
package enum ContentData {
  package static let type: UInt8 = 59
  package static let usualSize = 256 * 1024
}

/// Ends a file, with the digest of all of it, whatever part this link has carried.
package struct ContentDigest: Frame, Equatable {
  package static let type: UInt8 = 60

  package var digest: SHA256Digest

  package init(_ digest: SHA256Digest) { self.digest = digest }
  package init(from reader: inout WireReader) throws(WireError) { digest = try reader.read() }
  package func write(to writer: inout WireWriter) { writer.write(digest) }
}

/// The sender's last frame. Without it, nothing lands.
package struct ContentEnd: Frame, Equatable {
  package static let type: UInt8 = 61

  package init() {}
  package init(from reader: inout WireReader) {}
  package func write(to writer: inout WireWriter) {}
}

/// A time as file systems keep it.
package struct FileTime: WireValue, Hashable {
  /// Since 1970; negative before that.
  package let seconds: Int64
  package let nanoseconds: UInt32

  package init(seconds: Int64, nanoseconds: UInt32) {
    self.seconds = seconds
    self.nanoseconds = min(nanoseconds, 999_999_999)
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(seconds: reader.read(), nanoseconds: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(seconds, nanoseconds) }
}
