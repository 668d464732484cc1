internal import CFiles
import EarshotSystem
import Glibc

/// Symlinks, hard links and copies. None of these calls follows a symlink.
extension Folder {
  package func target(ofSymlink name: FileName) throws(SystemError) -> [UInt8] {
    var text = [CChar](repeating: 0, count: SymlinkTarget.longest + 1)
    let count = try systemCall("read a symlink") {
      readlinkat(descriptor, name.cString, &text, text.count)
    }
    return text.prefix(count).map(UInt8.init(bitPattern:))
  }

  /// Fails with `EEXIST` if the name is taken.
  package func makeSymlink(_ name: FileName, to target: SymlinkTarget, modified: FileTime?)
    throws(SystemError)
  {
    let text = FilePath(bytes: target.bytes).cString
    try systemCall("make a symlink") { symlinkat(text, descriptor, name.cString) }
    // Many disks keep no date for a symlink, and it works without one.
    if let modified {
      utimensat(descriptor, name.cString, modified.asModified, AT_SYMLINK_NOFOLLOW)
    }
  }

  /// Copies a file or symlink with its date, for a disk that has no hard links. The copy is synced.
  package func copy(_ name: FileName, into target: Folder, as newName: FileName) throws(SystemError)
  {
    if let status = try status(of: name), status.kind == .symlink,
      let text = SymlinkTarget(try self.target(ofSymlink: name))
    {
      return try target.makeSymlink(newName, to: text, modified: status.modified)
    }
    let source = try file(name)
    let status = try source.status()
    let copy = try target.makeFile(newName, permissions: status.permissions)
    while try systemCall(
      "copy a file", { sendfile(copy.descriptor, source.descriptor, nil, 1 << 30) }) > 0
    {}
    try copy.setModified(status.modified)
    try copy.sync()
  }

  /// Gives a file a second name. Fails with `EEXIST` if that is taken.
  package func link(_ name: FileName, into target: Folder, as newName: FileName) throws(SystemError)
  {
    try systemCall("make a hard link") {
      linkat(descriptor, name.cString, target.descriptor, newName.cString, 0)
    }
  }
}
