import EarshotSystem

/// Visits everything in a folder, depth first, in memory that grows only with the depth.
///
/// It goes into a folder only when told to, and never follows a symlink.
package struct TreeWalk {
  package struct Item {
    package let parent: Folder
    package let name: FileName
    package let path: RelativePath
  }

  package enum Step {
    case found(Item)
    /// Every entry of this folder has been visited. The root comes last.
    case left(Folder, RelativePath)
  }

  private var levels: [(folder: Folder, listing: Listing, path: RelativePath)]

  package init(_ top: Folder) throws(SystemError) { levels = [(top, try Listing(of: top), .top)] }

  package mutating func next() throws(SystemError) -> Step? {
    guard let (folder, listing, path) = levels.last else { return nil }
    guard let name = try listing.next() else {
      levels.removeLast()
      return .left(folder, path)
    }
    return .found(Item(parent: folder, name: name, path: RelativePath(path.names + [name])))
  }

  /// For the symlink that `next` has just returned. Nil if it leads out of the root, or cannot be read.
  package func target(ofSymlink item: Item) -> SymlinkTarget? {
    var resolver = SymlinkResolver(within: levels[0].folder)
    return resolver.target(of: item)
  }

  /// Descends into the folder that `next` has just returned.
  package mutating func enter(_ item: Item) throws(SystemError) {
    let folder = try item.parent.folder(item.name)
    levels.append((folder, try Listing(of: folder), item.path))
  }
}
