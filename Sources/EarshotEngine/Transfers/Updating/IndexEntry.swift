import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotStore

/// Stands for a path within a replica, as its sender names it. A folder has another key than a file
/// of its name, so that neither is taken for a version of the other.
struct IndexKey: Hashable {
  static let top = IndexKey([], isFolder: true)

  let hash: UInt64

  init(hash: UInt64) { self.hash = hash }

  init(_ names: ArraySlice<FileName>, isFolder: Bool) {
    let hash = names.reduce(0) { seed, name in
      name.bytes.withUnsafeBytes { XXH3.hash($0, seed: seed) }
    }
    self.hash = isFolder || names.isEmpty ? hash : ~hash
  }

  init(_ entry: ContentEntry) { self.init(entry.path.names[...], isFolder: entry.kind == .folder) }
}

/// What a file or symlink is recognised by.
struct Fingerprint: BinaryCodable, Equatable {
  /// That of a folder.
  static let none = Fingerprint(isSymlink: false, size: 0, checksum: Checksum(high: 0, low: 0))

  let isSymlink: Bool
  let size: Int64
  let checksum: Checksum
  /// Of a file: as this disk has rounded it.
  private(set) var modified = FileTime(seconds: 0, nanoseconds: 0)

  private init(isSymlink: Bool, size: Int64, checksum: Checksum) {
    (self.isSymlink, self.size, self.checksum) = (isSymlink, size, checksum)
  }

  init(of status: FileStatus, checksum: Checksum) {
    self.init(isSymlink: false, size: status.size, checksum: checksum)
    modified = status.modified
  }

  init(of target: SymlinkTarget) {
    self.init(isSymlink: true, size: 0, checksum: XXH3.checksum(of: target.bytes))
  }

  func hasSameContent(as other: Fingerprint) -> Bool {
    (isSymlink, size, checksum) == (other.isSymlink, other.size, other.checksum)
  }

  init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(isSymlink: reader.read(), size: reader.readCount(), checksum: reader.read())
    modified = try reader.read()
  }

  func write(to writer: inout BinaryWriter) { writer.write(isSymlink, size, checksum, modified) }
}

/// What a sender delivered at one path of its replica. Its stored form always has the same size.
struct IndexEntry: BinaryCodable, Equatable {
  static let storedSize = 60

  let key: IndexKey
  let version: VersionTag?
  /// As the sender gave them.
  let permissions: UInt16
  let variant: NameVariant
  let content: Fingerprint

  init(
    _ entry: ContentEntry, as variant: NameVariant = .init(), holding content: Fingerprint = .none
  ) {
    (key, version, permissions) = (IndexKey(entry), entry.version, entry.permissions)
    (self.variant, self.content) = (variant, content)
  }

  init(from reader: inout BinaryReader) throws(FormatError) {
    (key, version) = try (IndexKey(hash: reader.read()), reader.readVersion())
    (permissions, variant, content) = try (reader.read(), reader.readStored(), reader.read())
  }

  func write(to writer: inout BinaryWriter) {
    writer.write(key.hash)
    writer.write(version: version)
    writer.write(permissions, Stored(variant), content)
  }
}
