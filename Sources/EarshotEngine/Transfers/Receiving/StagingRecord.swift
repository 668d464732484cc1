import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotStore
import EarshotSystem
import Glibc

/// What is stored of an incoming transfer's hidden folder.
struct StagingRecord: Sendable {
  let id: TransferID
  /// The downloads folder when the transfer began. It stays in use, whatever `--downloads` says by then.
  let downloads: String
  var checkpoint = Checkpoint()
  var move: MoveIntent?
  /// The failed transfer whose hidden folder this one has taken over.
  var namedAfter: TransferID?

  static let namePrefix = ".earshot-"

  var folderName: FileName { FileName(fitting: Self.namePrefix + (namedAfter ?? id).rawValue) }

  /// It is no error if the folder is gone, or the downloads folder is.
  func removeFolder() throws(SystemError) {
    do {
      try Folder(path: downloads).remove(folderName)
    } catch {
      guard error.code == ENOENT || error.code == ENOTDIR else { throw error }
    }
  }

  func save(in connection: Connection) throws {
    try connection.run(
      """
      INSERT OR REPLACE INTO stagings
      VALUES (\(id), \(downloads), \(checkpoint.encoded), \(move?.encoded), \(namedAfter))
      """)
  }

  /// Gives the hidden folder of a failed transfer to the one that retries it.
  static func handOver(from old: TransferID, to new: TransferID, in connection: Connection) throws {
    try connection.run(
      """
      UPDATE stagings
      SET transfer = \(new), named_after = coalesce(named_after, transfer), landing = NULL
      WHERE transfer = \(old)
      """)
  }

  static func delete(_ id: TransferID, in connection: Connection) throws {
    try connection.run("DELETE FROM stagings WHERE transfer = \(id)")
  }

  static func find(_ id: TransferID, in connection: Connection) throws -> StagingRecord? {
    try all(in: connection, where: "transfer = \(id)").first
  }

  static func all(in connection: Connection, where condition: SQL = "1") throws -> [StagingRecord] {
    try connection.rows(
      "SELECT transfer, downloads, checkpoint, landing, named_after FROM stagings WHERE \(condition)"
    ) { row in
      try StagingRecord(
        id: row.next(), downloads: row.next(), checkpoint: Checkpoint(encoded: row.next()),
        move: row.next([UInt8]?.self).map(MoveIntent.init(encoded:)), namedAfter: row.next())
    }
  }
}

/// A state of the hidden folder that is synced, and so can be gone back to.
struct Checkpoint: BinaryCodable, Equatable {
  var position = ContentPosition()
  /// Where the file that is not whole lies, by the names that it was given here. Empty if none.
  var unfinished: [FileName] = []
  /// Of a transfer that is one file, once that is whole.
  var digest: SHA256Digest?
  /// As `ContentValidator` has it.
  var skipped: SkippedList?
  var unchanged = UnchangedEntries()
  var unfinishedVariant = NameVariant()
  var symlinks = 0
  var manifest = Manifest.State()
  /// Of an update: the revision of the replica that it is compared with, if there is one.
  var base: TransferID?

  init(position: ContentPosition = ContentPosition(), unfinished: [FileName] = []) {
    self.position = position
    self.unfinished = unfinished
  }

  /// With those that were unchanged.
  var bytes: Int64 { position.bytes + unchanged.bytes }

  /// How many files and symlinks have been begun.
  var files: Int { position.files + symlinks + (unfinished.isEmpty ? 0 : 1) }

  init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(position: reader.readStored(), unfinished: reader.read())
    digest = try reader.read()
    skipped = (try reader.readAppended() as Stored<SkippedList>?)?.value
    guard !reader.isAtEnd else { return }
    (unchanged, unfinishedVariant) = try (reader.readStored(), reader.readStored())
    (symlinks, manifest, base) = try (Int(reader.readCount()), reader.read(), reader.read())
  }

  func write(to writer: inout BinaryWriter) {
    writer.write(Stored(position), unfinished, digest, skipped.map(Stored.init))
    writer.write(Stored(unchanged), Stored(unfinishedVariant), Int64(symlinks), manifest, base)
  }
}

/// Content that is whole, checked and synced, and the place that it is about to be moved to.
struct MoveIntent: BinaryCodable, Equatable {
  /// From the downloads folder.
  var path: RelativePath
  let inode: UInt64
  let size: Int64
  let digest: SHA256Digest?
  /// What the content is, if that is not what was offered.
  let amended: TransferSummary?
  /// How the last name of `path` differs from the transfer's. Nil if an older release stored it.
  var variant: NameVariant?
  /// Of a merge into a replica: the folder for the versions that it replaces.
  var versions: FileName?

  init(
    path: RelativePath, inode: UInt64, size: Int64, digest: SHA256Digest?,
    amended: TransferSummary? = nil
  ) {
    self.amended = amended
    self.path = path
    self.inode = inode
    self.size = size
    self.digest = digest
  }

  init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      path: reader.read(), inode: reader.read(), size: reader.read(), digest: reader.read(),
      amended: (reader.readAppended() as Stored<TransferSummary>?)?.value)
    variant = (try reader.readAppended() as Stored<NameVariant>?)?.value
    versions = try reader.readAppended()
  }

  func write(to writer: inout BinaryWriter) {
    writer.write(
      path, inode, size, digest, amended.map(Stored.init), variant.map(Stored.init), versions)
  }
}
