internal import CFiles
import EarshotModels
import EarshotSystem
import Glibc
import Synchronization

/// An open directory. Nothing reached through it follows a symlink or leads out of it.
package final class Folder: DiskItem {
  private let number: Atomic<Int32>
  package var descriptor: Int32 { number.load(ordering: .relaxed) }

  private init(owning descriptor: Int32) { number = Atomic(descriptor) }

  /// Opens a path that the gateway's owner chose, and so follows symlinks.
  package convenience init(path: String) throws(SystemError) {
    self.init(
      owning: try systemCall("open a folder") { open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) })
  }

  /// Makes the folder first if it is missing, and those above it.
  package convenience init(making path: String, permissions: UInt16 = 0o777) throws(SystemError) {
    var made = path.utf8.first == FileName.separator ? "" : "."
    for name in path.utf8.split(separator: FileName.separator) {
      let parent = made + "/"
      made = parent + String(decoding: name, as: UTF8.self)
      guard access(made, F_OK) != 0 else { continue }
      guard mkdir(made, mode_t(permissions)) == 0 || errno == EEXIST else {
        throw SystemError("make a folder")
      }
      try Folder(path: parent).sync()
    }
    try self.init(path: path)
  }

  deinit { close() }

  /// Call it when no other thread uses the folder. Later calls on it fail with `EBADF`.
  package func close() {
    let former = number.exchange(-1, ordering: .relaxed)
    if former >= 0 { Glibc.close(former) }
  }

  /// Nil if there is nothing of that name.
  package func status(of name: FileName) throws(SystemError) -> FileStatus? {
    do {
      return try FileStatus { fstatat(descriptor, name.cString, &$0, AT_SYMLINK_NOFOLLOW) }
    } catch {
      guard error.code == ENOENT else { throw error }
      return nil
    }
  }

  /// The user's own file is judged by its `status`, which spares a second look-up of its name.
  package func mayRead(_ name: FileName, _ status: FileStatus) -> Bool {
    status.owner == Self.user && status.permissions & 0o400 != 0
      || faccessat(descriptor, name.cString, R_OK, AT_EACCESS) == 0
  }

  private static let user = geteuid()

  package var isWritable: Bool { faccessat(descriptor, ".", W_OK | X_OK, AT_EACCESS) == 0 }

  package func folder(_ name: FileName) throws(SystemError) -> Folder {
    Folder(owning: try openItem(name, "open a folder", O_RDONLY | O_DIRECTORY))
  }

  /// Opens a descendant with `O_PATH`, only to open items in. No folder need be readable.
  package func passing(through names: some Sequence<FileName>) throws(SystemError) -> Folder {
    var folder = self
    for name in names {
      folder = Folder(
        owning: try folder.openItem(name, "open a folder", EARSHOT_O_PATH | O_DIRECTORY))
    }
    return folder
  }

  /// Opens the folder, and makes it first if it is missing.
  package func makeFolder(
    _ name: FileName, permissions: UInt16 = 0o777
  ) throws(SystemError) -> Folder {
    guard mkdirat(descriptor, name.cString, mode_t(permissions)) == 0 || errno == EEXIST else {
      throw SystemError("make a folder")
    }
    return try folder(name)
  }

  /// Does not wait, even if a FIFO has taken the file's place.
  package func file(_ name: FileName, writable: Bool = false) throws(SystemError) -> File {
    File(owning: try openItem(name, "open a file", (writable ? O_RDWR : O_RDONLY) | O_NONBLOCK))
  }

  /// Opens it for writing too. A new one is the owner's alone.
  package func fileMadeIfMissing(_ name: FileName) throws(SystemError) -> File {
    File(owning: try openItem(name, "open a file", O_RDWR | O_CREAT | O_NONBLOCK, 0o600))
  }

  /// Fails with `EEXIST` if the name is taken.
  package func makeFile(_ name: FileName, permissions: UInt16 = 0o600) throws(SystemError) -> File {
    let host = name.bytes.firstIndex(of: UInt8(ascii: ":")).flatMap { FileName(name.bytes[..<$0]) }
    let hadHost = host.map { (try? status(of: $0)) != nil }
    let file = File(
      owning: try openItem(name, "make a file", O_RDWR | O_CREAT | O_EXCL, mode_t(permissions)))
    // NTFS may take `a:b` for a hidden stream of the file `a`. That counts as refusing the name.
    guard let host, try file.status().identity == (try? status(of: host))?.identity else {
      return file
    }
    try remove(hadHost == true ? name : host)
    throw SystemError("make a file", code: EINVAL)
  }

  /// Moves a file or folder in one step. Fails with `EEXIST` if `newName` is taken.
  package func move(_ name: FileName, to target: Folder, as newName: FileName) throws(SystemError) {
    let (from, to) = (name.cString, newName.cString)
    if earshot_renameat2(descriptor, from, target.descriptor, to, EARSHOT_RENAME_NOREPLACE) == 0 {
      return
    }
    guard errno == EINVAL || errno == ENOSYS else { throw SystemError("move a file into place") }
    // NFS and many FUSE disks lack `RENAME_NOREPLACE`. There a hard link claims the name. Failing
    // that, an empty placeholder claims it, and the rename replaces only that.
    if linkat(descriptor, from, target.descriptor, to, 0) == 0 { return try remove(name) }
    if try status(of: name)?.kind == .folder {
      try systemCall("make a folder") { mkdirat(target.descriptor, to, 0o700) }
    } else {
      _ = try target.makeFile(newName)
    }
    guard renameat(descriptor, from, target.descriptor, to) != 0 else { return }
    let error = SystemError("move a file into place")
    try target.remove(newName)
    throw error
  }

  /// Puts a file in the place of another in one step, so that the name is never missing.
  package func move(_ name: FileName, to target: Folder, replacing oldName: FileName)
    throws(SystemError)
  {
    try systemCall("move a file into place") {
      earshot_renameat2(descriptor, name.cString, target.descriptor, oldName.cString, 0)
    }
  }

  /// Removes a file, or a folder with all in it. It is no error if there is none.
  package func remove(_ name: FileName) throws(SystemError) {
    guard let status = try status(of: name) else { return }
    if status.kind == .folder {
      let inner = try folder(name)
      let listing = try Listing(of: inner)
      while let name = try listing.next() { try inner.remove(name) }
    }
    let flags = status.kind == .folder ? AT_REMOVEDIR : 0
    try systemCall("remove a file") { unlinkat(descriptor, name.cString, flags) }
  }

  private func openItem(
    _ name: FileName, _ action: String, _ flags: Int32, _ mode: mode_t = 0
  ) throws(SystemError) -> Int32 {
    try systemCall(action) {
      openat(descriptor, name.cString, flags | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, mode)
    }
  }
}

extension FileName {
  var cString: [CChar] {
    [CChar](unsafeUninitializedCapacity: bytes.count + 1) { text, count in
      UnsafeMutableRawBufferPointer(text).copyBytes(from: bytes)
      text[bytes.count] = 0
      count = bytes.count + 1
    }
  }
}
