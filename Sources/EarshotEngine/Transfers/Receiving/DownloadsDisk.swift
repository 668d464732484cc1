import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// Opens the downloads folder, but only on the disk where it was last seen.
///
/// When a drive is unmounted, the same path leads to the disk beneath. Files that landed there would
/// fill the wrong disk, and be hidden once the drive is back. Its calls block.
struct DownloadsDisk: Sendable {
  struct Missing: Error {
    let mountPoint: String

    var name: String { mountPoint.split(separator: "/").last.map(String.init) ?? mountPoint }
  }

  /// A file, so that an owner whose disk is gone for good can delete it.
  static let recordName = "downloads-disk"

  let path: String
  let dataFolder: DataFolder
  private let recording = Locked(())

  init(path: String, dataFolder: DataFolder) {
    self.path = path
    self.dataFolder = dataFolder
  }

  /// Makes the folder if it is missing. `path` is another than the present one for a transfer that
  /// began before `--downloads` was changed.
  func open(_ path: String) throws -> Folder {
    try checkMounted(path)
    return try Folder(making: path)
  }

  /// The present downloads folder. Nil if it is missing, which it then stays.
  func openIfPresent() throws -> Folder? {
    try checkMounted(path)
    return try Self.nearestExisting(to: path).isSame ? Folder(path: path) : nil
  }

  /// Throws `Missing` if the folder's disk is not mounted. Otherwise it records which disk that is.
  func checkMounted(_ path: String) throws {
    guard path == self.path else { return }
    let mounted = try mountPoints()
    let (nearest, exists) = try Self.nearestExisting(to: path)
    let known = (try? DataFolder.contents(of: dataFolder.path + "/" + Self.recordName))
      .flatMap { try? Mount(encoded: $0) }
    if let known, known.downloads == path {
      let hasMovedAway = exists && !nearest.lies(within: known.point)
      guard hasMovedAway || known.isPresent(among: mounted) else {
        throw Missing(mountPoint: known.point)
      }
    }
    let (point, root) =
      mounted.filter { nearest.lies(within: $0.key) }.max { $0.key.utf8.count < $1.key.utf8.count }
      ?? ("/", "/")
    // Without the data folder's own disk there would be no gateway to notice.
    let needsRecord = try !FilePath(dataFolder.path).resolved().description.lies(within: point)
    // A mount point that may not be read cannot be recorded, which is no reason to refuse files.
    let present = needsRecord ? try? Mount(point, showing: root, for: path) : nil
    if present != known { record(present) }
  }

  /// The resolved path of the folder, or else of the nearest one above it, in which it would be made.
  static func nearestExisting(to path: String) throws(SystemError) -> (path: String, isSame: Bool) {
    var candidate = path.utf8[...]
    while true {
      do {
        let resolved = try FilePath(bytes: Array(candidate) + [FileName.separator]).resolved()
          .description
        return (resolved, candidate.count == path.utf8.count)
      } catch {
        guard error.code == ENOENT, let end = candidate.lastIndex(of: FileName.separator) else {
          throw error
        }
        candidate = candidate[..<end]
      }
    }
  }

  private func record(_ mount: Mount?) {
    do {
      try recording.withLock { _ in
        guard let mount else {
          return try dataFolder.directory.remove(FileName(fitting: Self.recordName))
        }
        try dataFolder.replace(Self.recordName, with: mount.encoded)
      }
    } catch {
      Log.warning("Cannot record which disk holds the downloads folder: \(error)")
    }
  }
}

/// Where the disk of a downloads folder is mounted, and which folder shows there.
private struct Mount: BinaryCodable, Equatable {
  let downloads: String
  let point: String
  /// The path of that folder within its disk.
  let root: String
  let fileSystem: UInt64?
  let inode: UInt64

  init(_ point: String, showing root: String, for downloads: String) throws(SystemError) {
    let top = try Folder(path: point)
    (self.downloads, self.point, self.root) = (downloads, point, root)
    (fileSystem, inode) = try (top.fileSystemID(), top.status().identity.inode)
  }

  /// Another disk at the same point counts too, since backup drives take turns.
  func isPresent(among mounted: [String: String]) -> Bool {
    guard let shown = mounted[point] else {
      // A service that is given its folders as bind mounts has mount points that a shell has not.
      return fileSystem != nil && (try? Mount(point, showing: root, for: downloads)) == self
    }
    // A container that was given /mnt/usb/Inbox sees /Inbox of the drive, and without the drive
    // /mnt/usb/Inbox of the disk beneath.
    return shown == root || !(root == "/" || shown.hasSuffix(root))
  }

  init(from reader: inout BinaryReader) throws(FormatError) {
    (downloads, point, root) = try (reader.read(), reader.read(), reader.read())
    (fileSystem, inode) = try (reader.read(), reader.read())
  }

  func write(to writer: inout BinaryWriter) {
    writer.write(downloads, point, root, fileSystem, inode)
  }
}

extension String {
  fileprivate func lies(within folder: String) -> Bool {
    folder == "/" || (self + "/").utf8.starts(with: (folder + "/").utf8)
  }
}
