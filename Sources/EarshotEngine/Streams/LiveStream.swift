import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol

/// One end of a stream that has not settled: its state, its link, and the clocks that end it.
@Network
final class LiveStream {
  private static let readerLimit = Duration.seconds(60)
  /// Long enough for a change of route. A stream does not wait for a peer that is away.
  private static let gapLimit = Duration.seconds(8)
  private static let progressInterval = Duration.milliseconds(250)

  private(set) var stream: ByteStream
  /// The link in use. Setting it closes the one before.
  var link: Link? {
    didSet {
      if link !== oldValue { oldValue?.close() }
      if link != nil { gap.cancel() }
      wake()
    }
  }
  let pipe = StreamPipe()

  private let report: (Event) -> Void
  private let changed = Waiters<Bool>()
  private let noReader = Alarm()
  private let gap = Alarm()
  private let progress = Alarm()
  private var lastProgress = (time: Instant.now, transferred: Int64(0))

  init(_ stream: ByteStream, report: @escaping (Event) -> Void) {
    self.stream = stream
    self.report = report
    noReader.set(after: Self.readerLimit) { [weak self] in self?.end(.failed, .noReader) }
  }

  var isSettled: Bool { stream.state.isSettled }

  /// Returns once `condition` holds, the stream has settled or the task is cancelled.
  func wait(until condition: () -> Bool) async {
    await changed.wait(for: true, atMost: .seconds(Int32.max)) { isSettled || condition() }
  }

  func wake() { changed.wake(true) }

  func open() {
    guard stream.state == .waiting else { return }
    noReader.cancel()
    stream.state = .open
    report(.streamUpdated(stream))
  }

  func advance(to offset: Int64) {
    stream.transferred = offset
    if !progress.isSet {
      progress.set(after: Self.progressInterval) { [weak self] in self?.showProgress() }
    }
  }

  /// Drops the link. The stream fails with `cause` unless another comes soon.
  func interrupt(_ cause: Failure) {
    link = nil
    if !gap.isSet { gap.set(after: Self.gapLimit) { [weak self] in self?.end(.failed, cause) } }
  }

  func end(_ state: ByteStream.State, _ error: Failure? = nil) {
    guard !isSettled else { return }
    (stream.state, stream.error, stream.bytesPerSecond) = (state, error, 0)
    link = nil
    for alarm in [noReader, gap, progress] { alarm.cancel() }
    report(.streamUpdated(stream))
  }

  private func showProgress() {
    guard !isSettled else { return }
    let bytes = stream.transferred - lastProgress.transferred
    stream.bytesPerSecond = Int64(Double(bytes) / ((.now - lastProgress.time) / .seconds(1)))
    lastProgress = (.now, stream.transferred)
    report(.streamProgress(stream))
    // Once more, so that the rate falls to nothing when the bytes stop.
    if bytes > 0 {
      progress.set(after: Self.progressInterval) { [weak self] in self?.showProgress() }
    }
  }
}

/// Does a stream's encryption on a thread of its own.
actor StreamPipe {
  private let worker = Worker(named: "stream")

  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  func send(_ frame: some Frame, on link: Link) async throws { try await link.send(frame) }

  func send(chunks: [[UInt8]], on link: Link) async throws {
    for chunk in chunks {
      try await link.write(FrameHeader(type: StreamData.type, bodyLength: chunk.count).wireBytes)
      try await link.write(chunk)
    }
    try await link.flush()
  }

  /// The body of the next frame of that type.
  func receive(_ type: UInt8, on link: Link) async throws -> [UInt8] {
    while true {
      let frame = try await link.receive(limit: StreamData.sizeLimit)
      if frame.type == type { return frame.body }
    }
  }
}

extension Failure {
  static let noReader = Failure(
    "no_reader", "Nobody read the stream within 60 s. Start the reader, and write it again.")
  static let readerLeft = Failure("reader_left", "The reading client went away before the end.")
  static let writerLeft = Failure("writer_left", "The writing client went away before the end.")
}

extension ByteStream {
  /// What a client is told of a stream that did not reach its end.
  var breakage: Problem {
    .conflict(error?.code ?? "stream_cancelled", error?.detail ?? "The stream was cancelled.")
  }
}
