import EarshotFiles
import EarshotModels
import EarshotSystem
import FoundationEssentials
import Glibc

/// The bytes of a terminal, pipe or file, as they come. Cancelling ends a wait for them.
///
/// Standard input stays blocking, since the shell and other programs share that setting.
final class Input: AsyncSequence, Sendable {
  struct AsyncIterator: AsyncIteratorProtocol {
    let input: Input

    /// Yields an empty piece while the input is idle, so that the caller notices a broken stream.
    @concurrent mutating func next() async throws -> Data? {
      try Task.checkCancellation()
      guard let bytes = try await input.worker.run(input.pollInput) else { return Data() }
      return bytes.isEmpty ? nil : Data(bytes)
    }
  }

  static let standard = Input(descriptor: STDIN_FILENO)

  private static let pieceSize = 256 << 10
  private static let pollMilliseconds: Int32 = 100
  /// How long a FIFO may be without a writer, before it is given up or the wait is announced.
  private static let writerTimeout = Duration.seconds(5)
  /// The code of the `Failure` for a FIFO that is given up.
  static let noWriter = "no_writer"

  let descriptor: Int32
  private let worker = Worker(named: "input")
  /// Nil for standard input.
  private let opened: (path: FilePath, time: Instant, waitsForWriter: Bool)?
  private let hasAnnouncedWait = Locked(false)

  private init(descriptor: Int32) {
    self.descriptor = descriptor
    opened = nil
  }

  /// Does not wait for a FIFO's writer, or for a serial line's carrier.
  init(path: FilePath, waitsForWriter: Bool = true) throws(SystemError) {
    descriptor = try systemCall("read \(path.quoted)") {
      open(path.cString, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
    }
    opened = (path, .now, waitsForWriter)
  }

  deinit { close(descriptor) }

  var isTerminal: Bool { isatty(descriptor) == 1 }

  func makeAsyncIterator() -> AsyncIterator { AsyncIterator(input: self) }

  /// Nil at the end.
  func read() async throws -> [UInt8]? {
    while true {
      try Task.checkCancellation()
      if let bytes = try await worker.run(pollInput) { return bytes.isEmpty ? nil : bytes }
    }
  }

  /// Nil if nothing arrives within `pollMilliseconds`; empty at the end of the input.
  @Sendable private func pollInput() throws -> [UInt8]? {
    if isReady(within: Self.pollMilliseconds) { return try readPiece() }
    guard let opened, opened.time + Self.writerTimeout < .now else { return nil }
    // A FIFO that has never had a writer reads as ended, although `poll` reports nothing.
    let piece = try readPiece()
    guard piece?.isEmpty == true else { return piece }
    guard !isReady(within: 0) else { return nil }
    let fact = "\(opened.path.quoted) is a FIFO to which no program writes."
    guard opened.waitsForWriter else { throw EarshotModels.Failure(Self.noWriter, fact) }
    if !hasAnnouncedWait.withLock({ exchange(&$0, with: true) }) {
      Console.errors.remark("\(fact) Waiting for one.")
    }
    return nil
  }

  private func isReady(within milliseconds: Int32) -> Bool {
    var wanted = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
    return poll(&wanted, 1, milliseconds) > 0
  }

  /// Nil if there is nothing to read yet.
  private func readPiece() throws -> [UInt8]? {
    do {
      return try [UInt8](unsafeUninitializedCapacity: Self.pieceSize) { buffer, count in
        count = try systemCall("read the input") {
          Glibc.read(descriptor, buffer.baseAddress, Self.pieceSize)
        }
      }
    } catch let error as SystemError where error.code == EAGAIN {
      return nil
    }
  }
}
