internal import CFiles
import EarshotSystem
import Glibc

/// A regular file. Every call names its offset, so readers and a writer can share one.
package final class File: DiskItem {
  package let descriptor: Int32
  private let wasOpenedByWorker = !SpareThread.isCallerEventLoop

  init(owning descriptor: Int32) { self.descriptor = descriptor }

  /// On a network disk closing waits for the server, and the event loop must not, though it may drop
  /// the last reference to a worker's file.
  deinit {
    if SpareThread.isCallerEventLoop, wasOpenedByWorker {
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

  /// Reads up to `limit` bytes, or as many as `buffer` holds. Nil at the end of the file.
  package func read(upTo limit: Int64, at offset: Int64, into buffer: RawBuffer)
    throws(SystemError) -> UnsafeRawBufferPointer?
  {
    let wanted = min(buffer.bytes.count, Int(clamping: limit))
    let count = try read(into: buffer[0..<wanted], at: offset)
    return count > 0 ? UnsafeRawBufferPointer(buffer[0..<count]) : nil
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

  /// A file that this makes longer ends in a hole.
  package func truncate(to size: Int64) throws(SystemError) {
    try systemCall("set a file's size") { ftruncate(descriptor, off_t(size)) }
  }

  /// Takes room for the first `length` bytes.
  package func allocate(_ length: Int64) throws(SystemError) {
    let code = posix_fallocate(descriptor, 0, off_t(length))
    guard code == 0 else { throw SystemError("take room for a file", code: code) }
  }

  /// Gives back the room of those bytes, which read as zeros from then on.
  package func punchHole(at offset: Int64, length: Int64) throws(SystemError) {
    try systemCall("free part of a file") { earshot_punch_hole(descriptor, offset, length) }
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
