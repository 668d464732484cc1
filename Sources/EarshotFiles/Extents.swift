internal import CFiles
import EarshotSystem
import Glibc

/// Tells a sparse file's data from its holes, for a reader that goes through it from front to back.
package struct Extents {
  /// The smallest hole that most disks can keep.
  package static let blockSize: Int64 = 4096

  private let file: File
  private var end: Int64
  private var isHole = false

  /// Unless `isSparse`, the disk is not asked, and all of the file is data.
  package init(of file: File, isSparse: Bool) {
    self.file = file
    end = isSparse ? 0 : .max
  }

  /// What lies at `offset`, and for how many bytes. Beyond the file's end it is data, of which a
  /// read finds none.
  package mutating func extent(at offset: Int64) throws(SystemError) -> (
    isHole: Bool, length: Int64
  ) {
    if offset >= end {
      // The size is taken first, so that what is appended meanwhile cannot pass for a hole.
      let size = try file.status().size
      let data = min(
        seek(EARSHOT_SEEK_DATA, from: offset) ?? (errno == ENXIO ? size : offset), size)
      isHole = data > offset
      end = isHole ? data : max(seek(EARSHOT_SEEK_HOLE, from: offset) ?? .max, offset + 1)
    }
    return (isHole, end - offset)
  }

  private func seek(_ wanted: Int32, from offset: Int64) -> Int64? {
    let found = Int64(lseek(file.descriptor, off_t(offset), wanted))
    return found < 0 ? nil : found
  }
}

extension File {
  /// Writes at the file's end, which is at `offset`, and leaves each block of zeros a hole.
  package func append(leavingHoles bytes: UnsafeRawBufferPointer, at offset: Int64)
    throws(SystemError)
  {
    let zeros = [UInt8](repeating: 0, count: Int(Extents.blockSize))
    var (dataStart, start) = (0, 0)
    func writeData(upTo end: Int) throws(SystemError) {
      try write(.init(rebasing: bytes[dataStart..<end]), at: offset + Int64(dataStart))
    }
    while start < bytes.count, let base = bytes.baseAddress {
      let inBlock = Int((offset + Int64(start)) % Extents.blockSize)
      let end = min(start + zeros.count - inBlock, bytes.count)
      if memcmp(base + start, zeros, end - start) == 0 {
        try writeData(upTo: start)
        dataStart = end
      }
      start = end
    }
    try writeData(upTo: bytes.count)
    try truncate(to: offset + Int64(bytes.count))
  }
}
