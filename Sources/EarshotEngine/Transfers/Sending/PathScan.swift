import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// Lists what lies at a path into the spool. What is sent is the files of that list, each as it is
/// when its turn comes.
struct PathScan {
  private let path: SendablePath
  private var list: RecordWriter
  private var summary: TransferSummary
  private var entries = 0

  /// Returns once the list is synced. `isCancelled` is asked now and then.
  static func run(
    _ path: SendablePath, as source: Source, spool: Folder, prefetchingOn helper: any WorkQueue,
    isCancelled: () -> Bool
  ) throws -> OutgoingContent {
    let top: any DiskItem
    do {
      top = try open(path.resolved)
    } catch let error as SystemError {
      throw Failure(reading: path.resolved, error)
    }
    var scan = PathScan(
      path: path, list: RecordWriter(try spool.makeFile(source.listName)),
      summary: TransferSummary(
        name: path.name, kind: top is Folder ? .folder : .file, size: 0, files: 0))
    if let folder = top as? Folder {
      try scan.walk(TreeWalk(folder, prefetchingOn: helper), isCancelled: isCancelled)
    } else {
      try scan.add(top.status(), at: .top)
    }
    try scan.list.flush()
    try scan.list.file.sync()
    try spool.sync()
    return OutgoingContent(source: source, summary: scan.summary)
  }

  /// Opens a resolved path, and fails if a symlink has been put anywhere along it since.
  static func open(_ resolved: FilePath) throws -> any DiskItem {
    let names = resolved.components.compactMap { FileName($0) }
    guard let name = names.last else { return try Folder(path: "/") }
    let parent = try Folder(path: "/").passing(through: names.dropLast())
    switch try parent.status(of: name)?.kind {
    case .file: return try parent.file(name)
    case .folder: return try parent.folder(name)
    case nil: throw SystemError("open a file", code: ENOENT)
    case .symlink, .special:
      throw Failure.invalid(
        "not_a_file",
        "\(name.text.quoted) is neither a file nor a folder. Send a pipe or device as a stream.")
    }
  }

  /// A folder is listed after its contents, so that its date is set when nothing changes it again.
  private mutating func walk(_ tree: TreeWalk, isCancelled: () -> Bool) throws {
    var walk = tree
    while let step = try walk.next() {
      guard !isCancelled() else { throw CancellationError() }
      switch step {
      case .left(let folder, let path):
        try add(folder.status(), at: path)
        if path != .top { summary.details.folders += 1 }
      case .found(let item):
        if let reason = try take(item, of: &walk) {
          summary.skipped.add(item.path, because: reason)
        }
      }
    }
  }

  /// Returns why the item is left out, unless it is listed or the caller has excluded it.
  private mutating func take(
    _ item: TreeWalk.Item, of walk: inout TreeWalk
  ) throws -> SkippedList.Reason? {
    guard item.path.names.count <= RelativePath.deepest else { return .tooDeep }
    let status: FileStatus
    do {
      guard let found = try item.status() else { return nil }
      status = found
      guard !path.exclusions.matches(item.path, isFolder: status.kind == .folder) else {
        return nil
      }
      guard status.identity != path.dataFolder else { return .dataFolder }
      if status.kind == .folder { try walk.enter(item) }
    } catch {
      guard !error.isInterruption else { throw error }
      return .unreadable
    }
    switch status.kind {
    case .symlink:
      guard let target = walk.target(ofSymlink: item) else { return .symlink }
      try add(SourceEntry(symlinkTo: target, at: item.path, modified: status.modified))
      summary.details.symlinks?.add(item.path, because: .symlink)
      return nil
    case .special: return .special
    case .folder: return nil
    case .file:
      guard item.parent.mayRead(item.name, status) else { return .unreadable }
      try add(status, at: item.path)
      return nil
    }
  }

  private mutating func add(_ status: FileStatus, at path: RelativePath) throws {
    try add(SourceEntry(status, at: path))
    summary.details.holeBytes += status.holeBytes
  }

  private mutating func add(_ entry: SourceEntry) throws {
    entries += 1
    guard entries <= ContentEntry.mostInTransfer else { throw Failure.tooManyEntries }
    let size = summary.size ?? 0
    guard entry.size <= BinaryReader.largestCount - size else {
      throw Failure.tooLarge("too_large", "That is more than any disk holds. Send less at once.")
    }
    try list.append(entry)
    summary.size = size + entry.size
    if entry.entry.kind == .file { summary.files += 1 }
  }
}

extension Failure {
  static let tooManyEntries = tooLarge(
    "too_many_entries",
    "A folder may hold \(Limits.folderEntries) entries, and this one has more. Send it in parts.")
}
