import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotRuntime

/// The sending half of a control link: frames queue without waiting, and leave in batches.
@Network
final class FrameWriter {
  private let link: Link
  private let runtime: Runtime
  private let onFailure: (any Error) -> Void
  private var queue = BinaryWriter()
  private var bytesBeingWritten = 0
  private var windowedBytes = (queued: 0, beingWritten: 0)
  private var task: Task<Void, Never>?

  init(link: Link, runtime: Runtime, onFailure: @escaping (any Error) -> Void) {
    self.link = link
    self.runtime = runtime
    self.onFailure = onFailure
  }

  /// How many bytes the kernel has not taken yet.
  var backlog: Int { queue.bytes.count + bytesBeingWritten }

  /// The part of `backlog` that no send window bounds: see `ControlFrame.isWindowed`.
  var unwindowedBacklog: Int { backlog - windowedBytes.queued - windowedBytes.beingWritten }

  func send<Sent: ControlFrame>(_ frame: Sent) {
    let start = queue.bytes.count
    frame.writeFrame(to: &queue)
    if Sent.isWindowed { windowedBytes.queued += queue.bytes.count - start }
    if task == nil { task = runtime.spawn { await self.drain() } }
  }

  /// Returns once all that was sent is written, or the link has failed.
  func flush() async { await task?.value }

  private func drain() async {
    defer { task = nil }
    do {
      while !queue.bytes.isEmpty {
        let batch = queue.bytes
        queue = BinaryWriter()
        bytesBeingWritten = batch.count
        windowedBytes = (0, windowedBytes.queued)
        try await link.write(batch)
        (bytesBeingWritten, windowedBytes.beingWritten) = (0, 0)
      }
    } catch {
      onFailure(error)
    }
  }
}
