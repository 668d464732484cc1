internal import CXXHash
import EarshotDomain
import EarshotFiles

/// The hash behind a `Checksum`.
final class XXH3 {
  private let state = XXH3_createState()

  init() { XXH3_128bits_reset(state) }

  deinit { XXH3_freeState(state) }

  static func checksum(of bytes: [UInt8]) -> Checksum { Checksum(XXH3_128bits(bytes, bytes.count)) }

  /// A shorter one, for names and tags.
  static func hash(_ bytes: UnsafeRawBufferPointer, seed: UInt64 = 0) -> UInt64 {
    XXH3_64bits_withSeed(bytes.baseAddress, bytes.count, seed)
  }

  /// Of `count` bytes of the file. Nil if it has fewer.
  static func checksum(
    of file: File, from start: Int64 = 0, count: Int64, through buffer: RawBuffer,
    isCancellable: Bool = true
  ) throws -> Checksum? {
    let hash = XXH3()
    var done: Int64 = 0
    while done < count {
      if isCancellable { try Task.checkCancellation() }
      guard let bytes = try file.read(upTo: count - done, at: start + done, into: buffer) else {
        return nil
      }
      hash.update(bytes)
      done += Int64(bytes.count)
    }
    return hash.checksum
  }

  func update(_ bytes: UnsafeRawBufferPointer) {
    earshot_xxh3_update(state, bytes.baseAddress, bytes.count)
  }

  /// Of all that it has taken.
  var checksum: Checksum { Checksum(XXH3_128bits_digest(state)) }
}

extension Checksum {
  fileprivate init(_ hash: XXH128_hash_t) { self.init(high: hash.high64, low: hash.low64) }
}
