import EarshotFiles

// In an update, the sender lists its entries a few thousand at a time, the receiver gives a
// `Verdict` on each, and the sender then sends those that are wanted.

/// Stands for one version of an entry at its sender. The receiver keeps it and compares it, so no
/// date of the one disk is ever compared with one of the other.
package struct VersionTag: RawRepresentable, Equatable, Sendable {
  package let rawValue: UInt64

  /// Nil for 0, which is how the lack of a tag is written.
  package init?(rawValue: UInt64) {
    guard rawValue != 0 else { return nil }
    self.rawValue = rawValue
  }
}

/// The entries that come next in an update.
package struct EntryList: Equatable, Sendable {
  package struct Item: Equatable, Sendable {
    package let path: RelativePath
    package let isFolder: Bool
    package let version: VersionTag?

    package init(path: RelativePath, isFolder: Bool, version: VersionTag?) {
      self.path = path
      self.isFolder = isFolder
      self.version = version
    }
  }

  package static let mostItems = 4096
  /// A sender ends a list once its paths add up to this many bytes.
  package static let usualBytes = 128 * 1024

  package let items: [Item]

  package init(_ items: [Item]) { self.items = items }
}

/// What the receiver answers to one item of an `EntryList`.
package enum Verdict: Equatable, Sendable {
  case unchanged
  case wanted
  /// It holds a file of this content, but the tags do not show that to be the sender's.
  case wantedUnless(size: Int64, checksum: Checksum)
}

/// Entries that an update passes over.
package struct UnchangedEntries: Equatable, Sendable {
  package var entries: Int
  /// How many of those are files.
  package var files: Int
  package var bytes: Int64

  package init(entries: Int = 0, files: Int = 0, bytes: Int64 = 0) {
    self.entries = entries
    self.files = files
    self.bytes = bytes
  }

  package mutating func add(_ more: UnchangedEntries) {
    entries += more.entries
    files += more.files
    bytes += more.bytes
  }
}

/// What an update has done. All is 0 until it is completed.
package struct UpdateReport: Equatable, Sendable {
  package var unchanged: UnchangedEntries
  /// How many files and symlinks took the place of an earlier version, which is kept.
  package var replaced = 0
  /// How many landed beside something that the receiver had changed or made.
  package var conflicts = 0

  package init(unchanged: UnchangedEntries = .init()) { self.unchanged = unchanged }
}
