import EarshotCrypto
import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// Writes a transfer's entries into its hidden folder, and nowhere else.
///
/// The folder holds `content`, which is what lands, and a ledger of the files made so far. Going
/// back to a checkpoint removes every file that the ledger did not list by then. So a name that is
/// taken is always that of an earlier entry, and never something that a crash left half written.
///
/// What will be merged into an earlier copy is staged by number, and gets its names from the `Manifest`.
final class StagedFiles {
  static let contentName = FileName(fitting: "content")
  private static let ledgerName = FileName(fitting: "ledger")
  static let parts = [contentName, ledgerName, Manifest.fileName]

  private static let writeBackBytes: Int64 = 2 << 20

  private let top: Folder
  private var ledger: RecordWriter
  private var manifest: Manifest
  private let isNumbered: Bool
  private var symlinks = 0
  private var freeSpace: FreeSpaceGuard
  private var unsynced = UnsyncedItems()
  /// The folder that the last entry went into: as the sender names it, and as it is named here.
  private var parent: (wanted: ArraySlice<FileName>, given: [FileName], folder: Folder)?
  private(set) var unfinished: (path: [FileName], variant: NameVariant, file: File)?
  private let pathHash = SHA256()

  /// Starts afresh.
  init(_ name: FileName, in downloads: Folder, kind: Transfer.Kind, isNumbered: Bool = false) throws
  {
    self.isNumbered = isNumbered
    try downloads.remove(name)
    top = try downloads.makeFolder(name, permissions: 0o700)
    ledger = RecordWriter(try top.makeFile(Self.ledgerName))
    manifest = try Manifest(in: top)
    freeSpace = FreeSpaceGuard(on: top)
    if kind == .folder { unsynced.add(try top.makeFolder(Self.contentName)) }
  }

  /// Goes back to `checkpoint`. Nil if a file that the checkpoint covers is missing or short.
  init?(_ name: FileName, in downloads: Folder, at checkpoint: Checkpoint) throws {
    guard checkpoint.files > 0 else { return nil }
    (isNumbered, symlinks) = (checkpoint.base != nil, checkpoint.symlinks)
    do {
      top = try downloads.folder(name)
      ledger = RecordWriter(try top.file(Self.ledgerName, writable: true))
      manifest = try Manifest(in: top, at: checkpoint.manifest)
      freeSpace = FreeSpaceGuard(on: top)
      guard try removeFiles(beyond: checkpoint.files) else { return nil }
      guard let last = checkpoint.unfinished.last else { return }
      let file = try top.passing(through: checkpoint.unfinished.dropLast()).file(
        last, writable: true)
      guard try file.status().size >= checkpoint.position.offset else { return nil }
      try file.truncate(to: checkpoint.position.offset)
      unfinished = (checkpoint.unfinished, checkpoint.unfinishedVariant, file)
    } catch let error as SystemError where [ENOENT, ENOTDIR, ELOOP, EBADMSG].contains(error.code) {
      return nil
    }
  }

  func checkRoom(for bytes: Int64) throws { try freeSpace.check(bytes) }

  /// Where a numbered entry lies in the hidden folder. No folder gets more than FAT can hold.
  static func path(of entry: ContentEntry, numbered number: Int) -> [FileName] {
    guard !entry.path.names.isEmpty else { return [contentName] }
    return [contentName] + [number / 1000, number].map { FileName(fitting: String($0)) }
  }

  /// Opens the file that the entry's data goes into, unless that is open from before.
  func beginFile(_ entry: ContentEntry, number: Int) throws -> File {
    if let unfinished { return unfinished.file }
    let (path, variant, file) = try make(entry, number: number) {
      name, folder throws(SystemError) in
      try folder.makeFile(name, permissions: entry.permissions | 0o600)
    }
    unfinished = (path, variant, file)
    try ledger.append(key(of: path))
    return file
  }

  func write(_ bytes: UnsafeRawBufferPointer, at offset: Int64) throws {
    try freeSpace.spend(Int64(bytes.count))
    try unfinished?.file.write(bytes, at: offset)
    // Otherwise the disk would rest between one checkpoint and the next.
    let step = Self.writeBackBytes
    if (offset + Int64(bytes.count)) / step > offset / step { unfinished?.file.startWriteBack() }
  }

  /// Lengthens the file to `size` with a hole.
  func skip(to size: Int64) throws {
    // A disk that keeps no holes fills them.
    try freeSpace.check(0)
    try unfinished?.file.truncate(to: size)
  }

  func endFile(_ entry: ContentEntry, number: Int, checksum: Checksum) throws {
    guard let (_, variant, file) = unfinished else { return }
    if let modified = entry.modified { try file.setModified(modified) }
    let content = Fingerprint(of: try file.status(), checksum: checksum)
    try manifest.append(
      Arrival(entry, staged: .init(number: number, variant: variant, content: content)))
    unsynced.add(file)
    unfinished = nil
  }

  /// Returns false if the disk takes no symlinks.
  func addSymlink(_ entry: ContentEntry, to target: SymlinkTarget, number: Int) throws -> Bool {
    do {
      let (path, variant, _) = try make(entry, number: number) { name, folder throws(SystemError) in
        try folder.makeSymlink(name, to: target, modified: entry.modified)
      }
      try ledger.append(key(of: path))
      try manifest.append(
        Arrival(
          entry, staged: .init(number: number, variant: variant, content: Fingerprint(of: target))))
      symlinks += 1
      return true
    } catch let error as SystemError
      where [EPERM, EOPNOTSUPP, ENOSYS, ENAMETOOLONG].contains(error.code)
    {
      return false
    }
  }

  /// For an entry that changes what an earlier copy holds, and needs nothing staged.
  func note(_ entry: ContentEntry) throws {
    try freeSpace.spend(FreeSpaceGuard.entryCost)
    try manifest.append(Arrival(entry))
  }

  /// Removes the file that is not whole, if there is one.
  func discardFile() throws {
    guard let path = unfinished.take()?.path, let name = path.last else { return }
    ledger.removeLast(like: key(of: path))
    try top.passing(through: path.dropLast()).remove(name)
  }

  func addFolder(_ entry: ContentEntry) throws {
    try note(entry)
    guard !isNumbered else { return }
    let folder = try enter(([Self.contentName] + entry.path.names)[...]).folder
    let usual = try folder.status().permissions
    let wanted = usual & entry.permissions | 0o700
    if wanted != usual { try folder.setPermissions(wanted) }
    if let modified = entry.modified { try folder.setModified(modified) }
    unsynced.add(folder)
  }

  /// With what has to be synced for it to hold. The one at the content's end spares the ledger's sync:
  /// if that is lost, only a retry of a failed move has to start over.
  func makeCheckpoint(at position: ContentPosition, isLast: Bool = false) throws -> (
    Checkpoint, UnsyncedItems
  ) {
    for list in try [ledger.flush() && !isLast ? ledger.file : nil, manifest.flush()] {
      guard let list else { continue }
      unsynced.add(list)
      unsynced.add(top)
    }
    if let unfinished { unsynced.add(unfinished.file) }
    var checkpoint = Checkpoint(position: position, unfinished: unfinished?.path ?? [])
    checkpoint.unfinishedVariant = unfinished?.variant ?? NameVariant()
    (checkpoint.symlinks, checkpoint.manifest) = (symlinks, manifest.state)
    defer { unsynced = UnsyncedItems() }
    return (checkpoint, unsynced)
  }

  /// Makes a file or symlink under the first name that the disk takes.
  private func make<Made>(
    _ entry: ContentEntry, number: Int, _ make: (FileName, Folder) throws(SystemError) -> Made
  ) throws -> (path: [FileName], variant: NameVariant, made: Made) {
    try freeSpace.spend(FreeSpaceGuard.entryCost)
    let names =
      isNumbered ? Self.path(of: entry, numbered: number) : [Self.contentName] + entry.path.names
    let (given, folder) = try enter(names.dropLast())
    var search = NameSearch(for: names.last ?? Self.contentName, isFolder: false)
    let made = try search.first { name throws(SystemError) in try make(name, folder) }
    if folder !== top { unsynced.add(folder) }
    return (given + [search.name], search.variant, made)
  }

  /// Opens a folder, and makes what is missing of its path.
  private func enter(_ wanted: ArraySlice<FileName>) throws -> (given: [FileName], folder: Folder) {
    if let parent, parent.wanted == wanted { return (parent.given, parent.folder) }
    var (given, folder) = ([FileName](), top)
    for name in wanted {
      if folder !== top { unsynced.add(folder) }
      let inner = try folder.makeFolder(for: name)
      given.append(inner.name)
      folder = inner.folder
    }
    parent = (wanted, given, folder)
    return (given, folder)
  }

  /// Keeps the first `count` files of the ledger, and returns whether all of those are there.
  private func removeFiles(beyond count: Int) throws -> Bool {
    var kept: [UInt64] = []
    kept.reserveCapacity(count)
    var records = RecordReader<UInt64>(ledger.file)
    while kept.count < count, let key = try records.next() { kept.append(key) }
    kept.sort()
    ledger = RecordWriter(ledger.file, length: records.consumed)

    var found = 0
    var walk = try TreeWalk(top)
    while let step = try walk.next() {
      try Task.checkCancellation()
      guard case .found(let item) = step, item.path.names.first == Self.contentName else {
        continue
      }
      if try item.status()?.kind == .folder {
        try walk.enter(item)
      } else if kept.containsSorted(key(of: item.path.names)) {
        found += 1
      } else {
        try item.parent.remove(item.name)
      }
    }
    return found == count
  }

  /// Eight bytes stand for a path, so that the ledger of a million files fits in 8 MB.
  private func key(of path: [FileName]) -> UInt64 {
    RelativePath(path).joined.withUnsafeBytes(pathHash.update)
    return pathHash.finish().withUnsafeBytes {
      UInt64(bigEndian: $0.loadUnaligned(as: UInt64.self))
    }
  }
}

extension [UInt64] {
  fileprivate func containsSorted(_ value: UInt64) -> Bool {
    var (low, high) = (0, count)
    while low < high {
      let middle = (low + high) / 2
      if self[middle] < value { low = middle + 1 } else { high = middle }
    }
    return low < count && self[low] == value
  }
}
