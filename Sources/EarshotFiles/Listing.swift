internal import CFiles
import EarshotSystem
import Glibc

/// The names in a folder, one at a time and in no order.
package final class Listing {
  private let stream: OpaquePointer

  package init(of folder: Folder) throws(SystemError) {
    let descriptor = try systemCall("list a folder") {
      openat(folder.descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)
    }
    guard let stream = fdopendir(descriptor) else {
      defer { close(descriptor) }
      throw SystemError("list a folder")
    }
    self.stream = stream
  }

  deinit { closedir(stream) }

  package func next() throws(SystemError) -> FileName? {
    errno = 0
    while let entry = readdir(stream) {
      // A `dirent` ends with its name, and so may be shorter than its declared size.
      let start = UnsafeRawPointer(entry) + Self.nameOffset
      let length = strlen(start.assumingMemoryBound(to: CChar.self))
      if let name = FileName(UnsafeRawBufferPointer(start: start, count: length)) { return name }
      errno = 0
    }
    guard errno == 0 else { throw SystemError("list a folder") }
    return nil
  }

  private static let nameOffset = earshot_dirent_name_offset()
}
