import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// Opens the entries of a source one after another, from wherever the receiver wants to go on.
struct SourceReader {
  private enum Origin {
    case spool(File)
    /// It is opened anew each time, since an editor may have put another in its place.
    case file
    case folder(Folder)
  }

  private var origin: Origin
  private let content: OutgoingContent
  private var list: RecordReader<SourceEntry>?
  /// In place of a list.
  private var onlyEntry: SourceEntry?
  /// Files of one folder mostly follow each other, so the last one is kept open.
  private var parent: (names: ArraySlice<FileName>, folder: Folder)?

  init(_ content: OutgoingContent, spool: Folder, skipping count: Int) throws {
    self.content = content
    let source = content.source
    if source.path != nil {
      origin = content.summary.kind == .file ? .file : .folder(try Self.openTop(of: content))
    } else {
      origin = .spool(try spool.file(source.dataName))
    }
    if source.path == nil, content.summary.kind == .file {
      if count == 0 {
        onlyEntry = SourceEntry(
          uploaded: .file, at: .top, with: source.attributes, size: content.summary.size ?? 0)
      }
    } else {
      list = RecordReader(try spool.file(source.listName))
      let isThere =
        try leavesOutSymlinks
        ? (0..<count).allSatisfy { _ in try next() != nil } : list?.skip(count)
      guard isThere == true else { throw FormatError("it asked for an unknown entry") }
    }
  }

  private var leavesOutSymlinks: Bool { content.summary.details.symlinks == nil }

  mutating func next() throws -> SourceEntry? {
    while let listed = try onlyEntry.take() ?? list?.next() {
      if listed.entry.kind.target == nil || !leavesOutSymlinks { return listed }
    }
    return nil
  }

  /// As many entries as fit in one `EntryList`: none at the end.
  mutating func nextBatch() throws -> [SourceEntry] {
    var (batch, bytes) = ([SourceEntry](), 0)
    while batch.count < EntryList.mostItems, bytes < EntryList.usualBytes, let listed = try next() {
      batch.append(listed)
      bytes += listed.entry.path.names.reduce(0) { $0 + $1.bytes.count + 1 }
    }
    return batch
  }

  /// Goes on in the folder that is at the path now, and returns whether that is another one. Throws
  /// if there is none, or only the empty one that an unmounted disk leaves behind.
  mutating func reopenTop() throws -> Bool {
    guard case .folder(let earlier) = origin else { return false }
    let top: Folder = try Self.openTop(of: content)
    guard try Listing(of: top).next() != nil || content.summary.files == 1 else {
      throw Failure.sourceGone(content.summary.name.text)
    }
    (origin, parent) = (.folder(top), nil)
    return try top.status().identity != (try? earlier.status())?.identity
  }

  mutating func open(_ listed: SourceEntry) throws -> File {
    switch origin {
    case .spool(let file):
      return file
    case .file:
      return try Self.openTop(of: content)
    case .folder(let top):
      let names = listed.entry.path.names
      guard let name = names.last else { throw SystemError("open a file", code: EISDIR) }
      // On an error it looks again from the top, since the parent may have been replaced.
      if let parent, parent.names == names.dropLast(), let file = try? parent.folder.file(name) {
        return file
      }
      let folder = try top.passing(through: names.dropLast())
      parent = (names.dropLast(), folder)
      return try folder.file(name)
    }
  }

  private static func openTop<Item: DiskItem>(of content: OutgoingContent) throws -> Item {
    do {
      if let item = try content.source.path.map(PathScan.open) as? Item { return item }
    } catch is Failure {
      // A link or a FIFO has taken its place.
    }
    throw Failure.sourceGone(content.summary.name.text)
  }
}
