import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// An open folder, and its path from the downloads folder.
struct Place {
  let folder: Folder
  let path: [FileName]

  func inner(for wanted: FileName) throws(SystemError) -> Place? {
    try folder.findFolder(for: wanted).map { Place(folder: $0.folder, path: path + [$0.name]) }
  }
}

/// A file or folder that a sender has delivered, as it lies in the downloads folder now.
///
/// Its owner on this computer may have changed any of it, so the index only says what to look for.
/// Nothing is reached through a symlink.
final class Replica {
  /// How many entries of a folder are looked at, to tell whether it is the one that was delivered.
  private static let sampleSize = 1000

  private(set) var record: ReplicaRecord
  let index: ReplicaIndex
  private let home: Place
  private let name: FileName
  private let isFolder: Bool
  /// From the replica's own folder down to the one that was asked for last. Nil for one that is missing.
  private var levels: [Place?] = []
  /// What the sender calls the levels after the first.
  private var levelNames: [FileName] = []
  private let buffer = RawBuffer(size: ContentLimits.pieceBytes)
  private var isCancellable = true

  /// Nil if it is not in `home`.
  init?(
    _ record: ReplicaRecord, as summary: TransferSummary, in home: Place,
    openIndex: (ReplicaRecord.IndexID) throws -> File
  ) throws {
    (self.record, self.home) = (record, home)
    (name, isFolder) = (summary.landingName, summary.kind == .folder)
    let given = record.top.variant.name(for: name, isFolder: isFolder)
    guard ReplicaRecord.place(of: RelativePath(home.path + [given])) == record.place,
      let status = try home.folder.status(of: given), status.kind == .folder || !isFolder
    else { return nil }
    index = try ReplicaIndex(
      top: record.top, file: record.indexID.map(openIndex), count: record.indexCount)
    guard isFolder else { return }
    try openTop()
    // Some disks number their files anew when they are mounted, and a restored folder is new too.
    guard try status.identity.inode == record.inode || isRecognised() else { return nil }
    self.record.inode = status.identity.inode
  }

  /// From the downloads folder.
  var path: RelativePath {
    RelativePath(home.path + [index.top.variant.name(for: name, isFolder: isFolder)])
  }

  /// Opens its folders anew, since they may have been moved while the content arrived. Nothing is
  /// cancelled from here on.
  func beginMerge() throws {
    isCancellable = false
    guard isFolder else { return }
    let compared = try levels[0]?.folder.status().identity
    try openTop()
    guard try levels[0]?.folder.status().identity == compared else {
      throw SystemError("find the copy to update", code: ENOENT)
    }
  }

  /// The folder that holds the file at `path`, and the name that is wanted in it.
  func parent(of path: RelativePath) throws -> (place: Place, wanted: FileName)? {
    guard let last = path.names.last else { return (home, name) }
    return try folder(at: path.names.dropLast()).map { ($0, last) }
  }

  /// The same, with the folders made that are missing. `made` is told of each.
  func makeParent(of path: RelativePath, made: (Folder, _ above: Folder) throws -> Void) throws -> (
    place: Place, wanted: FileName
  ) {
    guard let last = path.names.last else { return (home, name) }
    return (try makeFolder(at: path.names.dropLast(), made: made), last)
  }

  func folder(at names: ArraySlice<FileName>) throws -> Place? {
    try descend(to: names) { try $0?.inner(for: $1) }
  }

  func makeFolder(at names: ArraySlice<FileName>, made: (Folder, _ above: Folder) throws -> Void)
    throws -> Place
  {
    let place = try descend(to: names) { above, wanted in
      guard let above else { return nil }
      if let found = try above.inner(for: wanted) { return found }
      let (name, folder) = try above.folder.makeFolder(for: wanted)
      try made(folder, above.folder)
      return Place(folder: folder, path: above.path + [name])
    }
    guard let place else { throw SystemError("find the copy to update", code: ENOENT) }
    return place
  }

  /// The status of what has that name, if it has that content. With `trustingDates`, a file of the same
  /// size and date is not read.
  func find(_ content: Fingerprint, as name: FileName, in folder: Folder, trustingDates: Bool)
    throws
    -> FileStatus?
  {
    do {
      guard let status = try folder.status(of: name) else { return nil }
      if content.isSymlink {
        guard status.kind == .symlink else { return nil }
        return try XXH3.checksum(of: folder.target(ofSymlink: name)) == content.checksum
          ? status : nil
      }
      guard status.kind == .file, status.size == content.size else { return nil }
      if trustingDates, status.modified == content.modified { return status }
      let checksum = try XXH3.checksum(
        of: folder.file(name), count: status.size, through: buffer, isCancellable: isCancellable)
      return checksum == content.checksum ? status : nil
    } catch let error as SystemError where !error.isInterruption {
      // What cannot be read is not known to be the sender's, and so is never replaced.
      return nil
    }
  }

  private func openTop() throws {
    let top = Place(folder: try home.folder.folder(path.names[home.path.count]), path: path.names)
    (levels, levelNames) = ([top], [])
  }

  private func descend(to names: ArraySlice<FileName>, step: (Place?, FileName) throws -> Place?)
    throws -> Place?
  {
    let shared = levelNames.sharedPrefixLength(with: names)
    levels.removeLast(levelNames.count - shared)
    levelNames.removeLast(levelNames.count - shared)
    for name in names.dropFirst(shared) {
      levels.append(try step(levels[levels.count - 1], name))
      levelNames.append(name)
    }
    return levels[levels.count - 1]
  }

  /// Whether the folder holds a file that was delivered, or no file at all.
  private func isRecognised() throws -> Bool {
    guard let top = levels[0] else { return false }
    var walk = try TreeWalk(top.folder)
    var hasOthers = false
    for _ in 0..<Self.sampleSize {
      guard let step = try walk.next() else { break }
      guard case .found(let item) = step else { continue }
      if try item.parent.status(of: item.name)?.kind == .folder {
        // One that cannot be read tells nothing.
        try? walk.enter(item)
      } else if let known = try index.entry(for: IndexKey(item.path.names[...], isFolder: false)),
        try find(known.content, as: item.name, in: item.parent, trustingDates: true) != nil
      {
        return true
      } else {
        hasOthers = true
      }
    }
    return !hasOthers
  }
}
