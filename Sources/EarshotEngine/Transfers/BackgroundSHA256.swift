import EarshotCrypto
import EarshotDomain
import EarshotFiles
import EarshotRuntime
import EarshotSystem

/// Takes a SHA-256 on a thread of its own, while its caller moves the next bytes. Without
/// instructions for it, the hash takes longer than all else that a transfer does.
///
/// Safe to share because one task calls it, and a block is either that task's or the thread's.
final class BackgroundSHA256: @unchecked Sendable {
  private struct Backlog {
    /// How many blocks the thread has yet to finish.
    var blocks = 0
    var waiter: (limit: Int, continuation: CheckedContinuation<Void, Never>)?
  }

  private static let blockCount = 8
  /// Up to this many bytes, as of a photo, are hashed by the caller: a thread would not pay.
  private static let smallFileBytes = 4 << 20

  let runtime: Runtime
  private let hash = SHA256()
  private let backlog = Locked(Backlog())
  /// These two exist only while a large file passes.
  private var worker: (any WorkQueue)?
  private var blocks: [RawBuffer] = []
  private var current = 0
  private var filled = 0
  private var length: Int64 = 0

  init(_ runtime: Runtime) { self.runtime = runtime }

  func update(_ bytes: UnsafeRawBufferPointer) async {
    length += Int64(bytes.count)
    guard worker != nil || length > Self.smallFileBytes else { return hash.update(bytes) }
    if worker == nil {
      worker = runtime.worker(named: "hash")
      blocks = (0..<Self.blockCount).map { _ in RawBuffer(size: ContentLimits.pieceBytes) }
    }
    var rest = bytes[...]
    while !rest.isEmpty {
      let part = UnsafeRawBufferPointer(rebasing: rest.prefix(ContentLimits.pieceBytes - filled))
      blocks[current][filled..<filled + part.count].copyMemory(from: part)
      filled += part.count
      rest = rest.dropFirst(part.count)
      guard filled == ContentLimits.pieceBytes else { continue }
      // Waiting for half of the blocks, and not for one, halves the waking.
      if handOver() == Self.blockCount { await wait(untilAtMost: Self.blockCount / 2) }
    }
  }

  /// Waits until all is hashed, and frees `worker` and `blocks` until the next `update`.
  func drain() async {
    guard worker != nil else { return }
    handOver()
    await wait(untilAtMost: 0)
    (worker, blocks) = (nil, [])
  }

  /// Returns the digest, and starts afresh.
  func finish() async -> SHA256Digest {
    await drain()
    length = 0
    return SHA256Digest(hash.finish())
  }

  /// Returns how many blocks the thread has now.
  @discardableResult
  private func handOver() -> Int {
    let (block, count) = (current, filled)
    (current, filled) = ((current + 1) % Self.blockCount, 0)
    let waiting = backlog.withLock { backlog in
      backlog.blocks += 1
      return backlog.blocks
    }
    worker?.post { [self] in
      hash.update(UnsafeRawBufferPointer(blocks[block][0..<count]))
      backlog.withLock { backlog in
        backlog.blocks -= 1
        return backlog.blocks <= backlog.waiter?.limit ?? -1 ? backlog.waiter.take() : nil
      }?.continuation.resume()
    }
    return waiting
  }

  private func wait(untilAtMost limit: Int) async {
    await withCheckedContinuation { continuation in
      backlog.withLock { backlog in
        if backlog.blocks <= limit {
          continuation.resume()
        } else {
          backlog.waiter = (limit, continuation)
        }
      }
    }
  }
}
