import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore
import Glibc

/// What is stored of an incoming transfer's hidden folder.
struct StagingRecord: Sendable {
  let id: TransferID
  /// The folder that it began in, and so lands in, whatever `--downloads` says by then.
  let downloads: String
  var checkpoint = Checkpoint()
  var landing: Landing?

  static let namePrefix = ".earshot-"

  var folderName: FileName { FileName(fitting: Self.namePrefix + id.rawValue) }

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
      VALUES (\(id), \(downloads), \(checkpoint.wireBytes), \(landing?.wireBytes))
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
      "SELECT transfer, downloads, checkpoint, landing FROM stagings WHERE \(condition)"
    ) { row in
      try StagingRecord(
        id: row.next(), downloads: row.next(), checkpoint: Checkpoint(wireBytes: row.next()),
        landing: row.next([UInt8]?.self).map(Landing.init(wireBytes:)))
    }
  }
}

/// A state of the hidden folder that is synced, and so can be gone back to.
struct Checkpoint: WireValue, Equatable {
  var position = ContentPosition()
  /// Where the file that is not whole lies, by the names that it was given here. Empty if none.
  var unfinished: [FileName] = []
  /// Of a transfer that is one file, once that is whole.
  var digest: SHA256Digest?

  init(position: ContentPosition = ContentPosition(), unfinished: [FileName] = []) {
    self.position = position
    self.unfinished = unfinished
  }

  /// How many files have been begun.
  var files: Int { position.files + (unfinished.isEmpty ? 0 : 1) }

  init(from reader: inout WireReader) throws(WireError) {
    try self.init(position: reader.read(), unfinished: reader.read())
    digest = try reader.read()
  }

  func write(to writer: inout WireWriter) { writer.write(position, unfinished, digest) }
}

/// Content that is whole, checked and synced, and the place that it is about to be moved to.
struct Landing: WireValue, Equatable {
  /// From the downloads folder.
  var path: RelativePath
  let inode: UInt64
  let size: Int64
  let digest: SHA256Digest?

  init(path: RelativePath, inode: UInt64, size: Int64, digest: SHA256Digest?) {
    self.path = path
    self.inode = inode
    self.size = size
    self.digest = digest
  }

  init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      path: reader.read(), inode: reader.read(), size: reader.read(), digest: reader.read())
  }

  func write(to writer: inout WireWriter) { writer.write(path, inode, size, digest) }
}
