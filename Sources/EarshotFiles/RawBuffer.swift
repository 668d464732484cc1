import EarshotSystem
import Glibc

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
