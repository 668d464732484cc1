import EarshotSystem

/// Visits everything in a folder, depth first, in memory that grows only with the depth.
///
/// It goes into a folder only when told to, and never follows a symlink.
package struct TreeWalk {
  package struct Item {
    package let parent: Folder
    package let name: FileName
    package let path: RelativePath
    fileprivate let prefetched: FileStatus?

    /// Nil if it has gone.
    package func status() throws(SystemError) -> FileStatus? {
      if let prefetched { prefetched } else { try parent.status(of: name) }
    }
  }

  package enum Step {
    case found(Item)
    /// Every entry of this folder has been visited. The root comes last.
    case left(Folder, RelativePath)
  }

  /// A folder that is being visited. Its names are read in batches, for a `StatusPrefetch`.
  private final class Level {
    private static let batchSize = 256

    let folder: Folder
    let path: RelativePath
    private let listing: Listing
    private var batch: [FileName] = []
    private var index = 0
    private var prefetch: StatusPrefetch?

    init(_ folder: Folder, at path: RelativePath) throws(SystemError) {
      (self.folder, self.path, listing) = (folder, path, try Listing(of: folder))
    }

    func next(prefetchingOn helper: (any WorkQueue)?) throws(SystemError) -> Item? {
      if index == batch.count {
        (batch, index) = ([], 0)
        while batch.count < Self.batchSize, let name = try listing.next() { batch.append(name) }
        guard !batch.isEmpty else { return nil }
        prefetch = helper.flatMap { StatusPrefetch(of: batch, in: folder, on: $0) }
      }
      defer { index += 1 }
      return Item(
        parent: folder, name: batch[index], path: RelativePath(path.names + [batch[index]]),
        prefetched: prefetch?.take(index))
    }
  }

  private let helper: (any WorkQueue)?
  private var levels: [Level]

  /// With a `helper`, the status of a file may be from any time since its folder was entered.
  package init(_ top: Folder, prefetchingOn helper: (any WorkQueue)? = nil) throws(SystemError) {
    self.helper = helper
    levels = [try Level(top, at: .top)]
  }

  package mutating func next() throws(SystemError) -> Step? {
    guard let level = levels.last else { return nil }
    if let item = try level.next(prefetchingOn: helper) { return .found(item) }
    levels.removeLast()
    return .left(level.folder, level.path)
  }

  /// For the symlink that `next` has just returned. Nil if it leads out of the root, or cannot be read.
  package func target(ofSymlink item: Item) -> SymlinkTarget? {
    var resolver = SymlinkResolver(within: levels[0].folder)
    return resolver.target(of: item)
  }

  /// Descends into the folder that `next` has just returned.
  package mutating func enter(_ item: Item) throws(SystemError) {
    levels.append(try Level(item.parent.folder(item.name), at: item.path))
  }
}
