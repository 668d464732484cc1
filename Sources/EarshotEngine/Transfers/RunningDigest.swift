import EarshotCrypto
import EarshotDomain
import EarshotFiles

/// The hashes of as much of one file as has passed. It takes each byte once, however often that
/// byte is sent.
///
/// Safe to share because a transfer's work runs one piece after another (`LiveTransfer.startWork`).
final class RunningDigest: @unchecked Sendable {
  private lazy var fast = XXH3()
  private var sha256: SHA256?
  private var entry = 0
  /// How many bytes it has taken.
  private(set) var length: Int64 = 0

  /// SHA-256 is slow, and so is taken only where it is needed.
  var includesSHA256: Bool {
    get { sha256 != nil }
    set {
      guard newValue != includesSHA256 else { return }
      reset()
      sha256 = newValue ? SHA256() : nil
    }
  }

  /// Hashes what it lacks of the file at `position`, up to that offset. Returns false if `read`
  /// ends before it.
  func begin(
    at position: ContentPosition, buffer: RawBuffer,
    read: (UnsafeMutableRawBufferPointer, _ offset: Int64) throws -> Int
  ) throws -> Bool {
    if entry != position.entries { reset() }
    entry = position.entries
    while length < position.offset {
      try Task.checkCancellation()
      let wanted = min(buffer.bytes.count, Int(clamping: position.offset - length))
      let count = try read(buffer[0..<wanted], length)
      guard count > 0 else { return false }
      add(UnsafeRawBufferPointer(buffer[0..<count]), at: length)
    }
    return true
  }

  func add(_ bytes: UnsafeRawBufferPointer, at offset: Int64) {
    let known = length - offset
    guard known < bytes.count else { return }
    let new = UnsafeRawBufferPointer(rebasing: bytes[Int(known)...])
    fast.update(new)
    sha256?.update(new)
    length = offset + Int64(bytes.count)
  }

  /// Takes a hole's zeros, with which it overwrites `buffer`.
  func add(hole count: Int, at offset: Int64, buffer: RawBuffer) {
    let zeros = buffer[0..<min(count, buffer.bytes.count)]
    zeros.initializeMemory(as: UInt8.self, repeating: 0)
    for done in stride(from: 0, to: count, by: buffer.bytes.count) {
      add(UnsafeRawBufferPointer(rebasing: zeros.prefix(count - done)), at: offset + Int64(done))
    }
  }

  func finish() -> FileHashes {
    length = 0
    return FileHashes(checksum: fast.finish(), sha256: (sha256?.finish()).map(SHA256Digest.init))
  }

  func reset() { if length > 0 { _ = finish() } }
}

struct FileHashes {
  let checksum: Checksum
  let sha256: SHA256Digest?

  /// What a sender gives.
  var digest: FileDigest { sha256.map(FileDigest.sha256) ?? .checksum(checksum) }

  func matches(_ sent: FileDigest) -> Bool { sent == .checksum(checksum) || sent == digest }
}
