import EarshotFiles
import EarshotModels

/// A file whose data follows, a symlink, or a folder whose contents have gone before.
package struct ContentEntry: Equatable, Sendable {
  /// A folder's contents, and the folder itself.
  package static let mostInTransfer = Int64(Limits.folderEntries) + 1

  package var path: RelativePath
  package var kind: EntryKind
  /// The nine permission bits, and so never setuid.
  package let permissions: UInt16
  /// Nil leaves the time of arrival.
  package var modified: FileTime?
  /// Nil if the sender could not tell this version from the next, except by reading it.
  package var version: VersionTag?

  package init(
    path: RelativePath, kind: EntryKind, permissions: UInt16, modified: FileTime?,
    version: VersionTag? = nil
  ) {
    self.version = version
    self.path = path
    self.kind = kind
    self.permissions = permissions & 0o777
    self.modified = modified
  }
}

/// A place in a transfer's content, which is a sequence of entries.
package struct ContentPosition: Equatable, Sendable {
  /// How many entries are whole.
  package var entries: Int
  /// How many of those are files that were sent.
  package var files: Int
  /// How far into the next entry it has come.
  package var offset: Int64
  /// The bytes of all files so far, those up to `offset` included.
  package var bytes: Int64

  package init(entries: Int = 0, files: Int = 0, offset: Int64 = 0, bytes: Int64 = 0) {
    self.entries = entries
    self.files = files
    self.offset = offset
    self.bytes = bytes
  }

  package mutating func advance(by count: Int) {
    offset += Int64(count)
    bytes += Int64(count)
  }

  /// Goes back to the start of the next entry.
  package mutating func rewindEntry() {
    bytes -= offset
    offset = 0
  }

  /// Passes over a file that is left out.
  package mutating func skipEntry() {
    rewindEntry()
    entries += 1
  }

  package mutating func finishEntry(_ kind: EntryKind) {
    entries += 1
    if kind == .file { files += 1 }
    offset = 0
  }
}

/// A way in which content departs from its offer, because files changed while they waited.
package enum ContentAmendment: Equatable, Sendable {
  /// The offered size no longer holds.
  case resized
  /// What has come of the present file is void. Its entry comes again, or `skipped` does.
  case discarded
  /// The file that was to come next is left out.
  case skipped(Transfer.Skipped)
}

/// What a peer takes beyond the files and folders of 0.2.0.
package struct ContentFeatures: OptionSet, Sendable {
  /// A `ContentAmendment`.
  package static let amendments = ContentFeatures(rawValue: 1 << 0)
  /// A file is checked by its `Checksum`, in place of its SHA-256.
  package static let checksums = ContentFeatures(rawValue: 1 << 1)
  package static let symlinks = ContentFeatures(rawValue: 1 << 2)
  package static let holes = ContentFeatures(rawValue: 1 << 3)
  package static let updates = ContentFeatures(rawValue: 1 << 4)

  package let rawValue: UInt8

  package init(rawValue: UInt8) { self.rawValue = rawValue }
}

package enum ContentLimits {
  /// How much of a file is read or written at a time.
  package static let pieceBytes = 256 * 1024
  /// How much of a hole passes at a time. No piece is larger.
  package static let holeBytes = 2 << 20
  /// The receiver syncs and records its position after this many bytes, or more if its disk is still busy.
  package static let checkpointBytes: Int64 = 8 << 20
  /// The sender stays within this many bytes of what is synced, so no crash loses more.
  package static let window: Int64 = 28 << 20
  /// For a file from a phone: far above any phone's storage, and low enough that no sum overflows.
  package static let deviceFileBytes: Int64 = 1 << 44
}
