internal import CFiles
import EarshotSystem
import Glibc

/// An open file or folder. Its calls block, so they belong on a `Worker`.
///
/// It is closed when the last reference goes, so another thread may sync it while it is written.
package protocol DiskItem: AnyObject, Sendable {
  var descriptor: Int32 { get }
}

extension DiskItem {
  package func status() throws(SystemError) -> FileStatus {
    try FileStatus { fstat(descriptor, &$0) }
  }

  package func diskSpace() throws(SystemError) -> DiskSpace {
    var disk = statvfs()
    try systemCall("measure the disk") { fstatvfs(descriptor, &disk) }
    func bytes(_ blocks: fsblkcnt_t) -> Int64 {
      Int64(min(Double(blocks) * Double(disk.f_frsize), 0x1p62))
    }
    return DiskSpace(total: bytes(disk.f_blocks), available: bytes(disk.f_bavail))
  }

  /// Tells file systems apart, also through a reboot. Some have none.
  package func fileSystemID() throws(SystemError) -> UInt64? {
    var disk = statvfs()
    try systemCall("identify the disk") { fstatvfs(descriptor, &disk) }
    return disk.f_fsid == 0 ? nil : UInt64(disk.f_fsid)
  }

  /// Returns once the disk has taken all that was written, and throws if it has refused any.
  package func sync() throws(SystemError) {
    try unlessUnsupported("write to the disk", [EINVAL]) { fsync(descriptor) }
    // FUSE and network disks may tell of a failed write only when a descriptor is closed.
    let copy = try systemCall("write to the disk") { fcntl(descriptor, F_DUPFD_CLOEXEC, 0) }
    guard Glibc.close(copy) == 0 else { throw SystemError("write to the disk") }
  }

  /// Whether `syncFileSystem` is as good as a `sync` of each item. On FUSE it does nothing, and on
  /// network and stacked file systems it may hide errors.
  package var canSyncFileSystem: Bool {
    let ext4: UInt32 = 0xEF53
    let xfs: UInt32 = 0x5846_5342
    let btrfs: UInt32 = 0x9123_683E
    let f2fs: UInt32 = 0xF2F5_2010
    let tmpfs: UInt32 = 0x0102_1994
    return syncfsReportsErrors
      && [ext4, xfs, btrfs, f2fs, tmpfs].contains(earshot_file_system_type(descriptor))
  }

  /// Syncs everything on this file system, which for many small files is far quicker than each.
  package func syncFileSystem() throws(SystemError) {
    try systemCall("write to the disk") { earshot_syncfs(descriptor) }
  }

  package func setModified(_ time: FileTime) throws(SystemError) {
    try unlessUnsupported("set a date", [EPERM, EACCES, EINVAL, EOVERFLOW, ERANGE]) {
      futimens(descriptor, time.asModified)
    }
  }

  package func setPermissions(_ permissions: UInt16) throws(SystemError) {
    try unlessUnsupported("set permissions", [EPERM, EACCES, EINVAL]) {
      fchmod(descriptor, mode_t(permissions))
    }
  }

  /// Ignores the errors of a file system that lacks the call, as FAT and network disks do.
  private func unlessUnsupported(
    _ action: String, _ signs: [Int32], _ call: () -> Int32
  ) throws(SystemError) {
    do {
      try systemCall(action, call)
    } catch {
      guard (signs + [ENOSYS, EOPNOTSUPP]).contains(error.code) else { throw error }
    }
  }
}

/// Before Linux 5.8, `syncfs` succeeds even if a write has failed.
private let syncfsReportsErrors: Bool = {
  var system = utsname()
  uname(&system)
  let release = withUnsafeBytes(of: system.release) { String(decoding: $0, as: UTF8.self) }
  return !release.split { !$0.isNumber }.compactMap { Int($0) }.lexicographicallyPrecedes([5, 8])
}()

extension FileTime {
  /// As `futimens` takes it, to set the time of modification and leave that of access.
  var asModified: [timespec] {
    [
      timespec(tv_sec: 0, tv_nsec: EARSHOT_UTIME_OMIT),
      timespec(tv_sec: Int(clamping: seconds), tv_nsec: Int(nanoseconds)),
    ]
  }
}
