import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

/// Opens the entries of a source one after another, from wherever the receiver wants to go on.
struct SourceReader {
  private enum Origin {
    case spool(File)
    case file(File)
    case folder(Folder)
  }

  private let origin: Origin
  private var list: RecordReader<SourceEntry>?
  /// In place of a list.
  private var onlyEntry: SourceEntry?
  /// Files of one folder mostly follow each other, so the last one is kept open.
  private var parent: (names: ArraySlice<FileName>, folder: Folder)?

  init(_ parcel: Parcel, spool: Folder, skipping count: Int) throws {
    let source = parcel.source
    if let path = source.path {
      switch (try PathScan.open(path), parcel.summary.kind) {
      case (let file as File, .file): origin = .file(file)
      case (let folder as Folder, .folder): origin = .folder(folder)
      default: throw Failure.sourceChanged(parcel.summary.name.text)
      }
    } else {
      origin = .spool(try spool.file(source.dataName))
    }
    if source.path == nil, parcel.summary.kind == .file {
      if count == 0 {
        onlyEntry = SourceEntry(uploaded: .file, at: .top, size: parcel.summary.size ?? 0)
      }
    } else {
      list = RecordReader(try spool.file(source.listName))
      guard try list?.skip(count) == true else { throw WireError("it asked for an unknown entry") }
    }
  }

  mutating func next() throws -> SourceEntry? { try onlyEntry.take() ?? list?.next() }

  mutating func open(_ listed: SourceEntry) throws(SystemError) -> File {
    switch origin {
    case .spool(let file), .file(let file):
      return file
    case .folder(let top):
      let names = listed.entry.path.names
      guard let name = names.last else { throw SystemError("open a file", code: EISDIR) }
      if let parent, parent.names == names.dropLast() { return try parent.folder.file(name) }
      let folder = try top.passing(through: names.dropLast())
      parent = (names.dropLast(), folder)
      return try folder.file(name)
    }
  }
}
