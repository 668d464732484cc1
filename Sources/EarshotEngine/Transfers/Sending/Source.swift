import EarshotIO
import EarshotModels
import EarshotProtocol

/// What the transfers of one file or folder, one for each recipient, are read from.
struct Source: Hashable, WireValue {
  typealias ID = Identifier<Source>

  var id = ID.random()
  /// The resolved path of what is sent from where it lies. Nil for an upload, which is in the spool.
  var path: String?

  /// The spool file that holds its `SourceEntry`s. A single uploaded file has none.
  var listName: FileName { FileName(fitting: "\(id).list") }
  /// The spool file that holds what was uploaded, one file after another.
  var dataName: FileName { FileName(fitting: "\(id).data") }

  init(path: String? = nil) { self.path = path }

  init(from reader: inout WireReader) throws(WireError) {
    id = try reader.read()
    path = try reader.read()
  }

  func write(to writer: inout WireWriter) { writer.write(id, path) }
}

/// One line of a source's list, as it was when the transfer was accepted.
struct SourceEntry: WireValue {
  var entry: ContentEntry
  var size: Int64 = 0
  /// Of an uploaded file: where it starts in the spool.
  var start: Int64 = 0
  /// Of a file that is sent from where it lies: when it had last changed.
  var changed: FileTime?

  init(_ status: FileStatus, at path: RelativePath) {
    entry = ContentEntry(status, at: path)
    size = status.kind == .file ? status.size : 0
    changed = status.changed
  }

  init(uploaded kind: Transfer.Kind, at path: RelativePath, start: Int64 = 0, size: Int64 = 0) {
    entry = ContentEntry(
      path: path, kind: kind, permissions: kind == .file ? 0o666 : 0o777, modified: nil)
    self.start = start
    self.size = size
  }

  /// Whether `status` is of the same version of the file.
  func matches(_ status: FileStatus) -> Bool {
    status.kind == .file && status.size == size && status.modified == entry.modified
      && status.changed == changed
  }

  init(from reader: inout WireReader) throws(WireError) {
    entry = try reader.read()
    size = try reader.readCount()
    start = try reader.readCount()
    changed = try reader.read()
  }

  func write(to writer: inout WireWriter) { writer.write(entry, size, start, changed) }
}

/// A source that is ready to be offered.
struct Parcel: Sendable {
  let source: Source
  var summary: TransferSummary
}

extension ContentEntry {
  init(_ status: FileStatus, at path: RelativePath) {
    self.init(
      path: path, kind: status.kind == .folder ? .folder : .file, permissions: status.permissions,
      modified: status.modified)
  }
}
