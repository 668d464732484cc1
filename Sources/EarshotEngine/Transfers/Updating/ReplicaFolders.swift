import EarshotFiles
import EarshotSystem
import Glibc

/// An open folder, and its path from the downloads folder.
struct Place {
  let folder: Folder
  let path: [FileName]
  /// How its name differs from the sender's.
  var variant = NameVariant()
  /// Whether the index may describe another folder: `sub`, say, while this is `sub (2)` because a file
  /// has taken that name. A file here is then read, even if it has the recorded size and date.
  var isInDoubt = false
}

/// Opens the folders of a replica by the names that its sender has for them, and never through a symlink.
///
/// Entries of one folder follow each other, so the path that was asked for last is kept open.
final class ReplicaFolders {
  let top: Place
  private let index: ReplicaIndex
  /// Whether folders are made where they are missing.
  private let isMaking: Bool
  private var names: [FileName] = []
  /// One for each of `names`. Nil for one that is missing.
  private var places: [Place?] = []

  init(_ top: Place, index: ReplicaIndex, making: Bool) {
    (self.top, self.index, isMaking) = (top, index, making)
  }

  /// Those on the path that was asked for last.
  var open: [Folder] { [top.folder] + places.compactMap { $0?.folder } }

  func place(at path: ArraySlice<FileName>) throws -> Place? {
    let shared = names.sharedPrefixLength(with: path)
    places.removeLast(names.count - shared)
    names.removeLast(names.count - shared)
    for name in path.dropFirst(shared) {
      places.append(try (places.last ?? top).flatMap { try enter(name, from: $0) })
      names.append(name)
    }
    return places.last ?? top
  }

  /// Where the disk refuses `wanted` or a file has taken it, the same variant is chosen each time.
  private func enter(_ wanted: FileName, from above: Place) throws -> Place? {
    let recorded = try known(wanted)
    // One that is made again gets the mode that it had.
    let permissions = (recorded?.permissions ?? 0o777) | 0o700
    var search = NameSearch(for: wanted, isFolder: true)
    while true {
      let name = search.name
      guard try name == wanted || known(name) == nil else {
        // That is another of the sender's folders.
        search.skipTakenName()
        continue
      }
      do {
        let folder =
          try isMaking
          ? above.folder.makeFolder(name, permissions: permissions) : above.folder.folder(name)
        let isAsRecorded =
          recorded.map { $0.variant == search.variant && $0.version != nil } ?? (name == wanted)
        return Place(
          folder: folder, path: above.path + [name], variant: search.variant,
          isInDoubt: above.isInDoubt || !isAsRecorded)
      } catch {
        let isUnreadable = error.code == EACCES && (try? above.folder.status(of: name)) != nil
        if !isMaking, isUnreadable || search.isExhausted(by: error) { return nil }
        guard !isUnreadable else { throw error }
        try search.recover(from: error)
      }
    }
  }

  private func known(_ name: FileName) throws -> IndexEntry? {
    try index.entry(for: IndexKey((names + [name])[...], isFolder: true))
  }
}
