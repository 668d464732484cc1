import EarshotIO
import EarshotModels
import EarshotProtocol

/// The sending half of a control link: frames queue without waiting, and leave in batches.
@Network
final class FrameWriter {
  private let link: Link
  private let onFailure: (any Error) -> Void
  private var queue = WireWriter()
  private var bytesBeingWritten = 0
  private var task: Task<Void, Never>?

  init(link: Link, onFailure: @escaping (any Error) -> Void) {
    self.link = link
    self.onFailure = onFailure
  }

  /// How many bytes the kernel has not taken yet.
  var backlog: Int { queue.bytes.count + bytesBeingWritten }

  func send(_ frame: some Frame) {
    frame.writeFrame(to: &queue)
    if task == nil { task = Task { await drain() } }
  }

  /// Returns once all that was sent is written, or the link has failed.
  func finish() async { await task?.value }

  private func drain() async {
    defer { task = nil }
    do {
      while !queue.bytes.isEmpty {
        let batch = queue.bytes
        queue = WireWriter()
        bytesBeingWritten = batch.count
        try await link.write(batch)
        bytesBeingWritten = 0
      }
    } catch {
      onFailure(error)
    }
  }
}
