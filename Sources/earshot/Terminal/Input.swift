import EarshotIO
import EarshotModels
import FoundationEssentials
import Glibc

/// The bytes of a terminal, pipe or file, as they come. Cancelling ends a wait for them.
///
/// The descriptor stays blocking, since the shell and other programs share that setting.
final class Input: AsyncSequence, Sendable {
  struct AsyncIterator: AsyncIteratorProtocol {
    let input: Input

    /// An empty piece says that nothing has come for a moment, so that an idle stream is checked.
    @concurrent mutating func next() async throws -> Data? {
      try Task.checkCancellation()
      guard let bytes = try await input.worker.run(input.glance) else { return Data() }
      return bytes.isEmpty ? nil : Data(bytes)
    }
  }

  static let standard = Input(descriptor: STDIN_FILENO)

  private static let pieceSize = 256 << 10
  private static let glanceMilliseconds: Int32 = 100

  let descriptor: Int32
  private let worker = Worker(named: "input")

  private init(descriptor: Int32) { self.descriptor = descriptor }

  convenience init(path: String) throws(SystemError) {
    self.init(
      descriptor: try systemCall("read \(path.quoted)") { open(path, O_RDONLY | O_CLOEXEC) })
  }

  deinit { close(descriptor) }

  var isTerminal: Bool { isatty(descriptor) == 1 }

  func makeAsyncIterator() -> AsyncIterator { AsyncIterator(input: self) }

  /// Nil at the end.
  func read() async throws -> [UInt8]? {
    while true {
      try Task.checkCancellation()
      if let bytes = try await worker.run(glance) { return bytes.isEmpty ? nil : bytes }
    }
  }

  /// Nil if nothing has come within a moment.
  @Sendable private func glance() throws -> [UInt8]? {
    var wanted = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
    guard poll(&wanted, 1, Self.glanceMilliseconds) > 0 else { return nil }
    return try [UInt8](unsafeUninitializedCapacity: Self.pieceSize) { buffer, count in
      count = try systemCall("read the input") {
        Glibc.read(descriptor, buffer.baseAddress, Self.pieceSize)
      }
    }
  }
}
