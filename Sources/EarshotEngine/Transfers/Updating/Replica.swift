import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// A file or folder that a sender has delivered, as it lies in the downloads folder now.
///
/// Its owner on this computer may have changed any of it, so the index only says what to look for.
final class Replica {
  /// How many files of a folder are looked at, to tell whether it is the one that was delivered.
  private static let sampleSize = 100

  private(set) var record: ReplicaRecord
  let index: ReplicaIndex
  private let home: Place
  private let name: FileName
  private let isFolder: Bool
  /// Nil for a single file.
  private(set) var folders: ReplicaFolders?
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
    folders = try openFolders(making: false)
    // Some disks number their files anew when they are mounted, and a restored folder is new too.
    guard try status.identity.inode == record.inode || isRecognised() else { return nil }
    self.record.inode = status.identity.inode
  }

  /// From the downloads folder.
  var path: RelativePath {
    RelativePath(home.path + [index.top.variant.name(for: name, isFolder: isFolder)])
  }

  /// Opens its folder anew, since that may have been moved while the content arrived. From here on
  /// missing folders are made, and nothing is cancelled.
  func beginMerge() throws {
    isCancellable = false
    guard let compared = try folders?.top.folder.status().identity else { return }
    folders = try openFolders(making: true)
    guard try folders?.top.folder.status().identity == compared else {
      throw SystemError.replicaGone
    }
  }

  /// The folder that holds the file at `path`, and the name that is wanted in it.
  func parent(of path: RelativePath) throws -> (place: Place, wanted: FileName)? {
    guard let last = path.names.last else { return (home, name) }
    return try folders?.place(at: path.names.dropLast()).map { ($0, last) }
  }

  /// The status of what has that name, if it has that content. With `trustingDates`, a file of the same
  /// size and date is not read. `prefetched` is the status of `name`, if the caller has it already.
  func find(
    _ content: Fingerprint, as name: FileName, in folder: Folder, trustingDates: Bool,
    prefetched: FileStatus? = nil
  ) throws -> FileStatus? {
    do {
      guard let status = try prefetched ?? folder.status(of: name) else { return nil }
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

  private func openFolders(making: Bool) throws -> ReplicaFolders {
    let top = Place(folder: try home.folder.folder(path.names[home.path.count]), path: path.names)
    return ReplicaFolders(top, index: index, making: making)
  }

  /// Whether at least half of the folder's first files are those that were delivered.
  private func isRecognised() throws -> Bool {
    guard let top = folders?.top else { return false }
    var walk = try TreeWalk(top.folder)
    var (files, delivered) = (0, 0)
    while files < Self.sampleSize, let step = try walk.next() {
      guard case .found(let item) = step else { continue }
      guard try item.status()?.kind != .folder else {
        // One that cannot be read tells nothing.
        try? walk.enter(item)
        continue
      }
      files += 1
      if let known = try index.entry(for: IndexKey(item.path.names[...], isFolder: false)),
        try find(known.content, as: item.name, in: item.parent, trustingDates: true) != nil
      {
        delivered += 1
      }
    }
    return 2 * delivered >= files
  }
}

extension SystemError {
  static let replicaGone = SystemError("find the copy to update", code: ENOENT)
}
