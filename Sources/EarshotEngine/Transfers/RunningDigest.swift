import EarshotDomain
import EarshotFiles
import EarshotRuntime

/// The hashes of as much of one file as has passed. It takes each byte once, however often that
/// byte is sent.
///
/// Safe to share because a transfer's work runs one piece after another (`LiveTransfer.startWork`).
final class RunningDigest: @unchecked Sendable {
  /// Nil between files.
  private var checksum: SharedChecksum?
  private var sha256: BackgroundSHA256?
  private var entry = 0
  /// How many bytes it has taken.
  private(set) var length: Int64 = 0

  /// Call it around all that one link carries. SHA-256 is slow, and so is taken only where it is needed.
  func running(withSHA256 isNeeded: Bool, on runtime: Runtime, _ work: () async throws -> Void)
    async throws
  {
    if isNeeded != (sha256 != nil) {
      reset()
      sha256 = isNeeded ? BackgroundSHA256(runtime) : nil
    }
    do { try await work() } catch {
      await sha256?.drain()
      throw error
    }
  }

  /// Hashes what it lacks of the entry at `position`, up to that offset. The entry's data begins at
  /// `start` in `file`. Returns false if the file is too short for that.
  ///
  /// An entry that it has not begun yet is added to `shared`, unless SHA-256 is taken too: the two
  /// hashes must be of the very same bytes.
  func begin(
    at position: ContentPosition, in file: File?, from start: Int64 = 0,
    sharing shared: SharedChecksum? = nil, buffer: RawBuffer
  ) async throws -> Bool {
    if entry != position.entries { reset() }
    entry = position.entries
    if length == 0 { checksum = sha256 == nil ? shared : nil }
    while length < position.offset {
      try Task.checkCancellation()
      guard
        let bytes = try file?.read(upTo: position.offset - length, at: start + length, into: buffer)
      else { return false }
      await add(bytes, at: length)
    }
    return true
  }

  func add(_ bytes: UnsafeRawBufferPointer, at offset: Int64) async {
    let known = length - offset
    guard known < bytes.count else { return }
    let new = UnsafeRawBufferPointer(rebasing: bytes[Int(known)...])
    if checksum == nil { checksum = SharedChecksum() }
    checksum?.add(new, at: length)
    await sha256?.update(new)
    length = offset + Int64(bytes.count)
  }

  /// Takes a hole's zeros, with which it overwrites `buffer`.
  func add(hole count: Int, at offset: Int64, buffer: RawBuffer) async {
    let zeros = buffer[0..<min(count, buffer.bytes.count)]
    zeros.initializeMemory(as: UInt8.self, repeating: 0)
    for done in stride(from: 0, to: count, by: buffer.bytes.count) {
      await add(
        UnsafeRawBufferPointer(rebasing: zeros.prefix(count - done)), at: offset + Int64(done))
    }
  }

  func finish() async -> FileHashes {
    length = 0
    return FileHashes(
      checksum: checksum.take()?.value ?? XXH3.checksum(of: []), sha256: await sha256?.finish())
  }

  func reset() {
    checksum = nil
    guard length > 0 else { return }
    (length, sha256) = (0, sha256.map { BackgroundSHA256($0.runtime) })
  }
}

struct FileHashes {
  let checksum: Checksum
  let sha256: SHA256Digest?

  /// What a sender gives.
  var digest: FileDigest { sha256.map(FileDigest.sha256) ?? .checksum(checksum) }

  func matches(_ sent: FileDigest) -> Bool { sent == .checksum(checksum) || sent == digest }
}
