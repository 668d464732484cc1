import EarshotDomain
import EarshotFiles
import EarshotSystem

/// The checksum of one file, to which several transfers may add the same bytes, each from the start
/// and at its own pace. Only the one that is ahead hashes them, and none waits for another to catch up.
///
/// Safe to share because `xxh3` is used only under the lock of `length`.
final class SharedChecksum: @unchecked Sendable {
  private let xxh3 = XXH3()
  private let length = Locked<Int64>(0)

  /// For a caller that has added the whole file.
  var value: Checksum { length.withLock { _ in xxh3.checksum } }

  func add(_ bytes: UnsafeRawBufferPointer, at offset: Int64) {
    length.withLock { length in
      guard length - offset < bytes.count else { return }
      xxh3.update(UnsafeRawBufferPointer(rebasing: bytes[Int(length - offset)...]))
      length = offset + Int64(bytes.count)
    }
  }
}

/// Lets the transfers that send one file to the members of a group find its `SharedChecksum`.
final class ChecksumPool: Sendable {
  struct Key: Equatable {
    private let source: Source.ID
    private let path: RelativePath
    /// Nil for an upload, whose copy in the spool never changes.
    private let version: VersionTag?
    /// These two tell the files of an upload apart, since several may have one path.
    private let start: Int64
    private let size: Int64

    init(_ file: SourceEntry, of source: Source) {
      (self.source, path, version) = (source.id, file.entry.path, file.entry.version)
      (start, size) = (file.start, file.size)
    }
  }

  private struct Entry {
    let key: Key
    weak var checksum: SharedChecksum?
  }

  private let entries = Locked<[Entry]>([])

  /// A new one, unless a transfer is in the middle of that file.
  func checksum(for key: Key) -> SharedChecksum {
    entries.withLock { entries in
      if let shared = entries.last(where: { $0.key == key })?.checksum { return shared }
      let new = SharedChecksum()
      entries.removeAll { $0.checksum == nil }
      entries.append(Entry(key: key, checksum: new))
      return new
    }
  }
}
