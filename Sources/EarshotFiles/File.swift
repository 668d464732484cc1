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

extension FileTime {
  /// As `futimens` takes it, to set the time of modification and leave that of access.
  var asModified: [timespec] {
    [
      timespec(tv_sec: 0, tv_nsec: EARSHOT_UTIME_OMIT),
      timespec(tv_sec: Int(clamping: seconds), tv_nsec: Int(nanoseconds)),
    ]
  }
}

/// It does since Linux 5.8.
private let syncfsReportsErrors: Bool = {
  var system = utsname()
  uname(&system)
  let release = withUnsafeBytes(of: system.release) { String(decoding: $0, as: UTF8.self) }
  return !release.split { !$0.isNumber }.compactMap { Int($0) }.lexicographicallyPrecedes([5, 8])
}()

/// A regular file. Every call names its offset, so readers and a writer can share one.
package final class File: DiskItem {
  package let descriptor: Int32
  private let isOfWorker = !SpareThread.isCallerEventLoop

  init(owning descriptor: Int32) { self.descriptor = descriptor }

  /// On a network disk closing waits for the server, and the event loop must not, though it may drop
  /// the last reference to a worker's file.
  deinit {
    if SpareThread.isCallerEventLoop, isOfWorker {
      SpareThread.post { [descriptor] in close(descriptor) }
    } else {
      close(descriptor)
    }
  }

  /// Returns the number of bytes read: 0 at the end of the file.
  package func read(
    into buffer: UnsafeMutableRawBufferPointer, at offset: Int64
  ) throws(SystemError) -> Int {
    try systemCall("read a file") {
      pread(descriptor, buffer.baseAddress, buffer.count, off_t(offset))
    }
  }

  /// Returns up to `limit` bytes: none at the end of the file.
  package func read(upTo limit: Int, at offset: Int64) throws(SystemError) -> [UInt8] {
    var result: Result<Int, SystemError> = .success(0)
    let bytes = [UInt8](unsafeUninitializedCapacity: limit) { space, count in
      let buffer = UnsafeMutableRawBufferPointer(start: space.baseAddress, count: limit)
      result = Result { () throws(SystemError) in try read(into: buffer, at: offset) }
      if case .success(let length) = result { count = length }
    }
    _ = try result.get()
    return bytes
  }

  package func write(_ bytes: UnsafeRawBufferPointer, at offset: Int64) throws(SystemError) {
    var done = 0
    while done < bytes.count {
      done += try systemCall("write a file") {
        pwrite(
          descriptor, bytes.baseAddress?.advanced(by: done), bytes.count - done,
          off_t(offset) + done)
      }
    }
  }

  package func write(_ bytes: [UInt8], at offset: Int64) throws(SystemError) {
    try bytes.withUnsafeBytes { bytes in
      Result { () throws(SystemError) in try write(bytes, at: offset) }
    }.get()
  }

  /// What that adds to the file is a hole.
  package func truncate(to size: Int64) throws(SystemError) {
    try systemCall("set a file's size") { ftruncate(descriptor, off_t(size)) }
  }

  /// Starts writing dirty pages, so that the final `sync` has little to do.
  package func startWriteBack() {
    // This is only a hint. The final `sync` reports any error.
    _ = earshot_sync_file_range(descriptor, 0, 0, EARSHOT_SYNC_FILE_RANGE_WRITE)
  }

  /// Frees the cached pages that are on the disk already. A large file then passes through the same
  /// few pages, which is quicker than taking fresh ones, and pushes nothing else out of the cache.
  package func releaseCache() { posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED) }
}

/// A buffer for file I/O. It has pages of its own, which go back to the system with it, where malloc
/// would keep them for each thread that ever had one.
package final class RawBuffer {
  package let bytes: UnsafeMutableRawBufferPointer

  package init(size: Int) {
    let start = mmap(nil, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    precondition(start != MAP_FAILED, "\(SystemError("get memory"))")
    bytes = UnsafeMutableRawBufferPointer(start: start, count: size)
  }

  deinit { munmap(bytes.baseAddress, bytes.count) }

  package subscript(range: Range<Int>) -> UnsafeMutableRawBufferPointer {
    UnsafeMutableRawBufferPointer(rebasing: bytes[range])
  }
}
