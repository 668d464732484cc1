import EarshotSystem
import Glibc

/// What `stat` tells of a file or folder.
package struct FileStatus: Sendable {
  package enum Kind: Sendable { case file, folder, symlink, special }

  /// Which file it is, by whatever name it was reached.
  package struct Identity: Hashable, Sendable {
    package let device: UInt64
    package let inode: UInt64
  }

  package let kind: Kind
  package let identity: Identity
  package let size: Int64
  /// How much of a file's size takes no room on the disk: its holes, or what the disk has compressed.
  package let holeBytes: Int64
  package let permissions: UInt16
  package let owner: UInt32
  package let modified: FileTime
  /// Set by the kernel on every change, so a program that puts `modified` back cannot hide one.
  package let changed: FileTime
  package let isDeleted: Bool

  init(_ call: (inout stat) -> Int32) throws(SystemError) {
    var status = stat()
    try systemCall("look at a file") { call(&status) }
    kind =
      switch status.st_mode & S_IFMT {
      case S_IFREG: .file
      case S_IFDIR: .folder
      case S_IFLNK: .symlink
      default: .special
      }
    identity = Identity(device: UInt64(status.st_dev), inode: UInt64(status.st_ino))
    size = Int64(status.st_size)
    // Some disks keep a small file in its inode, and so in no block.
    let unallocated = size - min(Int64(status.st_blocks), size / 512 + 1) * 512
    holeBytes = kind == .file && unallocated >= Extents.blockSize ? unallocated : 0
    permissions = UInt16(status.st_mode & 0o777)
    owner = status.st_uid
    modified = FileTime(status.st_mtim)
    changed = FileTime(status.st_ctim)
    isDeleted = status.st_nlink == 0
  }

  /// Follows symlinks.
  package init(path: String) throws(SystemError) { try self.init { stat(path, &$0) } }
}

extension FileTime {
  fileprivate init(_ time: timespec) {
    self.init(seconds: Int64(time.tv_sec), nanoseconds: UInt32(clamping: time.tv_nsec))
  }
}
