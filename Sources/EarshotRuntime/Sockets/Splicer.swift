internal import CLinux
import EarshotSystem
import Glibc

/// Passes bytes between sockets inside the kernel, with splice(2).
///
/// That takes a pipe. A direction borrows one only while it has bytes in hand, so idle sockets need
/// none.
@Network
package final class Splicer {
  private final class Pipe {
    /// The most that one direction holds.
    static let size = 256 * 1024

    let (output, input): (Int32, Int32)

    init() throws(SystemError) {
      var ends: [Int32] = [-1, -1]
      try systemCall("make a pipe") { earshot_pipe2(&ends, O_CLOEXEC | O_NONBLOCK) }
      (output, input) = (ends[0], ends[1])
      // If the system refuses, the smaller pipe only takes more calls.
      _ = fcntl(input, EARSHOT_F_SETPIPE_SZ, Int32(Self.size))
    }

    deinit {
      close(output)
      close(input)
    }
  }

  private static let spareLimit = 4
  /// The first bytes each way skip the throttle, since the two ends' handshake has a time limit.
  private static let handshakeBytes = 8 * 1024

  /// All of them are empty.
  private var spares: [Pipe] = []

  package init() {}

  /// Copies both ways, and passes on the end of each stream. Returns when both have ended, or the
  /// task is cancelled.
  package func join(_ one: AsyncDescriptor, _ other: AsyncDescriptor, heldTo throttle: Throttle?)
    async
  {
    async let back: Void = copy(from: other, to: one, throttle)
    await copy(from: one, to: other, throttle)
    await back
  }

  private func copy(from source: AsyncDescriptor, to sink: AsyncDescriptor, _ throttle: Throttle?)
    async
  {
    do {
      // Waiting before each piece also gives the thread's other work a turn.
      var carried = 0
      while true {
        try await source.wait(until: .readable)
        guard let count = try await move(source, sink, after: carried, throttle) else { break }
        carried += count
      }
    } catch {
      Log.debug("A spliced connection ended: \(error)")
    }
    sink.finishWriting()
  }

  /// Moves one piece, if there is one. Returns its size, or nil at the end of the stream.
  private func move(
    _ source: AsyncDescriptor, _ sink: AsyncDescriptor, after carried: Int, _ throttle: Throttle?
  )
    async throws -> Int?
  {
    let pipe = try spares.popLast() ?? Pipe()
    let size = throttle?.pieceSize(atMost: Pipe.size) ?? Pipe.size
    var held = 0
    defer { if held == 0, spares.count < Self.spareLimit { spares.append(pipe) } }
    do throws(SystemError) {
      held = try systemCall("read") { earshot_splice(source.number, pipe.input, size) }
    } catch {
      guard error.code == EAGAIN else { throw error }
      return 0
    }
    guard case let count = held, count > 0 else { return nil }
    if carried + count > Self.handshakeBytes { try await throttle?.waitForTurn(of: count) }
    while held > 0 {
      held -= try await sink.retrying("write", when: .writable) {
        earshot_splice(pipe.output, sink.number, held)
      }
    }
    return count
  }
}
