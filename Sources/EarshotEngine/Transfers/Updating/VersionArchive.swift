import EarshotFiles
import EarshotSystem

/// Keeps the files that one update replaces in its folder of `KeptVersions`, each at the path that it
/// had in the downloads folder.
struct VersionArchive {
  private let downloads: Folder
  private let top: [FileName]
  private var last: Place?
  private var unsynced = UnsyncedItems()

  init(named name: FileName, in downloads: Folder) {
    self.downloads = downloads
    top = [KeptVersions.folderName, name]
  }

  /// Returns false if the disk has no hard links.
  mutating func link(_ name: FileName, in place: Place, _ status: FileStatus) throws -> Bool {
    let folder = try folder(for: place)
    var search = NameSearch(for: name, isFolder: false)
    do {
      try search.first { kept throws(SystemError) in
        // It may have been linked before a crash.
        guard try folder.status(of: kept)?.identity != status.identity else { return }
        try place.folder.link(name, into: folder, as: kept)
      }
      return true
    } catch {
      guard !error.isInterruption, !error.isDiskFull else { throw error }
      return false
    }
  }

  /// The copy is made in `scratch`, so that the archive never holds half of one.
  mutating func copy(_ name: FileName, in place: Place, through scratch: Folder) throws {
    let draft = FileName(fitting: "version")
    try scratch.remove(draft)
    try place.folder.copy(name, into: scratch, as: draft)
    let folder = try folder(for: place)
    var search = NameSearch(for: name, isFolder: false)
    try search.first { kept throws(SystemError) in try scratch.move(draft, to: folder, as: kept) }
  }

  func holds(_ name: FileName, in place: Place) -> Bool {
    (try? downloads.passing(through: top + place.path).status(of: name)) != nil
  }

  mutating func sync() throws {
    try unsynced.sync()
    unsynced = UnsyncedItems()
  }

  /// Makes it if it is missing. Only the owner may enter it, since the file may come from a folder that
  /// is private.
  mutating func folder(for place: Place) throws -> Folder {
    var folder = downloads
    if let last, last.path == place.path {
      folder = last.folder
    } else {
      for name in top + place.path {
        unsynced.add(folder)
        folder = try folder.makeFolder(for: name, permissions: 0o700).folder
      }
      last = Place(folder: folder, path: place.path)
    }
    unsynced.add(folder)
    return folder
  }
}
