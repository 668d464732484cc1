import EarshotDomain
import EarshotFiles
import EarshotRuntime
import EarshotSystem
import Glibc

/// Files and folders as a tar archive that is made while it is read. Of all else it holds only
/// symlinks that stay inside their folder.
package actor TarArchive {
  private let worker: WorkerExecutor
  package nonisolated var unownedExecutor: UnownedSerialExecutor {
    worker.asUnownedSerialExecutor()
  }

  /// Those that are yet to be begun.
  private var paths: ArraySlice<String>
  /// The folder that is being read.
  private var tree: (name: FileName, walk: TreeWalk)?
  private var current: (file: File, offset: Int64, size: Int64)?
  private var hasEnded = false

  init(of paths: [String], on queue: any WorkQueue) {
    worker = WorkerExecutor(queue)
    self.paths = paths[...]
  }

  /// The next piece, or nil at the end. It throws if a file cannot be read whole.
  package func read() throws -> [UInt8]? {
    guard !hasEnded else { return nil }
    var piece = try nextPart()
    while piece.count < ContentLimits.pieceBytes / 2, !hasEnded { piece += try nextPart() }
    return piece
  }

  private func nextPart() throws -> [UInt8] {
    if let (file, offset, size) = current.take() {
      guard offset < size else { return TarHeader.padding(after: size) }
      let bytes = try file.read(
        upTo: Int(min(size - offset, Int64(ContentLimits.pieceBytes))), at: offset)
      guard !bytes.isEmpty else { throw SystemError("read a file to its end", code: ENODATA) }
      current = (file, offset + Int64(bytes.count), size)
      return bytes
    }
    if let name = tree?.name, let step = try tree?.walk.next() {
      guard case .found(let item) = step else { return [] }
      return try begin(item.name, in: item.parent, as: [name] + item.path.names) {
        try tree?.walk.enter(item)
      }
    }
    guard let (parent, name) = try paths.popFirst().map(Folder.holding) else {
      hasEnded = true
      return TarHeader.endOfArchive
    }
    return try begin(name, in: parent, as: [name]) {
      tree = (name, try TreeWalk(parent.folder(name)))
    }
  }

  private func begin(
    _ name: FileName, in parent: Folder, as path: [FileName], enterFolder: () throws -> Void
  ) throws -> [UInt8] {
    guard let status = try parent.status(of: name) else { return [] }
    var entry = ContentEntry(status, at: RelativePath(path))
    switch status.kind {
    case .folder: try enterFolder()
    case .file: current = (try parent.file(name), 0, status.size)
    case .special: return []
    case .symlink:
      let within = RelativePath(path.dropFirst())
      guard let target = SymlinkTarget(try parent.target(ofSymlink: name), from: within) else {
        return []
      }
      entry.kind = .symlink(target)
    }
    return TarHeader.bytes(for: entry, size: status.kind == .file ? status.size : 0)
  }
}
