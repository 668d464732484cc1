import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotStore

/// What the transfers of one file or folder, one for each recipient, are read from.
struct Source: Hashable, BinaryCodable {
  typealias ID = Identifier<Source>

  let id: ID
  /// The resolved path of what is sent from where it lies. Nil for an upload, which is in the spool.
  var path: FilePath?
  /// Of a single uploaded file. Everything else has its attributes in its list.
  var attributes = FileAttributes()
  /// What a retry leaves out again.
  var exclusions = Exclusions.none

  /// The spool file that holds its `SourceEntry`s. A single uploaded file has none.
  var listName: FileName { FileName(fitting: "\(id).list") }
  /// The spool file that holds what was uploaded, one file after another.
  var dataName: FileName { FileName(fitting: "\(id).data") }

  init(id: ID, path: FilePath? = nil, excluding exclusions: Exclusions = .none) {
    self.exclusions = exclusions
    self.id = id
    self.path = path
  }

  init(from reader: inout BinaryReader) throws(FormatError) {
    id = try reader.read()
    path = try reader.read()
    guard !reader.isAtEnd else { return }
    attributes = try FileAttributes(permissions: reader.read(), modified: reader.read())
    guard let patterns: [String] = try reader.readAppended() else { return }
    do { exclusions = try Exclusions(patterns) } catch { throw FormatError(error.detail) }
  }

  func write(to writer: inout BinaryWriter) {
    writer.write(id, path, attributes.permissions, attributes.modified)
    if exclusions != .none { writer.write(Optional(exclusions.texts)) }
  }
}

/// One line of a source's list, as it was when the transfer was accepted.
struct SourceEntry: BinaryCodable {
  var entry: ContentEntry
  var size: Int64 = 0
  /// Of an uploaded file: where it starts in the spool.
  var start: Int64 = 0
  /// Of a file that is sent from where it lies: when it had last changed.
  var changed: FileTime?

  init(_ status: FileStatus, at path: RelativePath) {
    entry = ContentEntry(status, at: path)
    entry.version = VersionTag(of: status)
    size = status.kind == .file ? status.size : 0
    changed = status.changed
  }

  init(symlinkTo target: SymlinkTarget, at path: RelativePath, modified: FileTime?) {
    entry = ContentEntry(
      path: path, kind: .symlink(target), permissions: 0o777, modified: modified,
      version: VersionTag(hashing: target.bytes))
  }

  init(
    uploaded kind: Transfer.Kind, at path: RelativePath, with attributes: FileAttributes,
    start: Int64 = 0, size: Int64 = 0
  ) {
    entry = ContentEntry(
      path: path, kind: EntryKind(kind),
      permissions: attributes.permissions ?? (kind == .file ? 0o666 : 0o777),
      modified: attributes.modified)
    // A caller may give any date for any content, so an uploaded file is compared by reading it.
    if kind == .folder { entry.version = VersionTag(ofFolder: entry.permissions, entry.modified) }
    self.start = start
    self.size = size
  }

  /// Whether `status` is of the same version of the file.
  func matches(_ status: FileStatus) -> Bool {
    status.kind == .file && status.size == size && status.modified == entry.modified
      && status.changed == changed
  }

  init(from reader: inout BinaryReader) throws(FormatError) {
    entry = try reader.readStored()
    size = try reader.readCount()
    start = try reader.readCount()
    changed = try reader.read()
    if !reader.isAtEnd { entry.version = try reader.readVersion() }
  }

  func write(to writer: inout BinaryWriter) {
    writer.write(Stored(entry), size, start, changed)
    writer.write(version: entry.version)
  }
}

/// A source that is ready to be offered.
struct OutgoingContent: Sendable {
  let source: Source
  var summary: TransferSummary

  /// Whether it lists the same entries as a later scan, and asks the receiver for no more room. An
  /// update goes by the versions in its list, so those must be the same too.
  func canStand(for later: OutgoingContent, in spool: Folder) throws -> Bool {
    guard summary.kind == later.summary.kind, summary.size ?? 0 <= later.summary.size ?? 0 else {
      return false
    }
    var lists = try [source, later.source].map {
      RecordReader<SourceEntry>(try spool.file($0.listName))
    }
    while true {
      let (own, other) = try (lists[0].next()?.entry, lists[1].next()?.entry)
      guard own?.path == other?.path, own?.kind == other?.kind,
        !summary.isUpdate || own?.version == other?.version
      else { return false }
      if own == nil { return true }
    }
  }
}

extension ContentEntry {
  init(_ status: FileStatus, at path: RelativePath) {
    self.init(
      path: path, kind: status.kind == .folder ? .folder : .file, permissions: status.permissions,
      modified: status.modified)
  }
}

extension VersionTag {
  /// Every change to a file moves `changed`, also one that keeps its size and its date.
  fileprivate init?(of status: FileStatus) {
    guard status.kind == .file else {
      self.init(ofFolder: status.permissions, status.modified)
      return
    }
    let facts = [
      status.size, status.modified.seconds, Int64(status.modified.nanoseconds),
      status.changed.seconds, Int64(status.changed.nanoseconds), Int64(status.permissions),
      // Disks with coarse dates also number their files anew each time that they are mounted.
      status.hasCoarseDates ? 0 : Int64(bitPattern: status.identity.inode),
    ]
    self.init(rawValue: facts.withUnsafeBytes { XXH3.hash($0) })
  }

  fileprivate init?(ofFolder permissions: UInt16, _ modified: FileTime?) {
    self.init(hashing: permissions.encoded + modified.encoded)
  }

  fileprivate init?(hashing facts: [UInt8]) {
    self.init(rawValue: facts.withUnsafeBytes { XXH3.hash($0) })
  }
}
