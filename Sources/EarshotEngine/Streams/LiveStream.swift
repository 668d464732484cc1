import EarshotModels
import EarshotRuntime
import EarshotSystem

/// One end of a stream that has not settled: its state, its link, and the timers that end it.
@Network
final class LiveStream {
  private static let readerTimeout = Duration.seconds(60)
  /// Long enough for a change of route. A stream does not wait for a peer that is away.
  private static let reconnectTimeout = Duration.seconds(8)
  private static let progressInterval = Duration.milliseconds(250)

  private(set) var stream: ByteStream
  /// The link in use. Setting it closes the one before.
  var link: (any StreamLink)? {
    didSet {
      if link !== oldValue { oldValue?.close() }
      if link != nil { reconnect.cancel() }
      wake()
    }
  }
  /// When it fails and why, once either end has left the session.
  var drain: DrainDeadline?

  private let runtime: Runtime
  private let report: (Event) -> Void
  private let changed: Waiters<Bool>
  private let noReader, reconnect, progress: OneShotTimer
  private var lastProgress: (time: Instant, transferred: Int64)

  init(_ stream: ByteStream, runtime: Runtime, report: @escaping (Event) -> Void) {
    self.stream = stream
    self.runtime = runtime
    self.report = report
    changed = Waiters(runtime)
    (noReader, reconnect, progress) = (
      OneShotTimer(runtime), OneShotTimer(runtime), OneShotTimer(runtime)
    )
    lastProgress = (runtime.now, 0)
    noReader.set(after: Self.readerTimeout) { [weak self] in self?.end(.failed, .noReader) }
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
    if !reconnect.isSet {
      reconnect.set(after: Self.reconnectTimeout) { [weak self] in self?.end(.failed, cause) }
    }
  }

  func end(_ state: ByteStream.State, _ error: Failure? = nil) {
    guard !isSettled else { return }
    (stream.state, stream.error, stream.bytesPerSecond) = (state, error, 0)
    link = nil
    for timer in [noReader, reconnect, progress] { timer.cancel() }
    report(.streamUpdated(stream))
  }

  private func showProgress() {
    guard !isSettled else { return }
    let bytes = stream.transferred - lastProgress.transferred
    stream.bytesPerSecond = Int64(Double(bytes) / ((runtime.now - lastProgress.time) / .seconds(1)))
    lastProgress = (runtime.now, stream.transferred)
    report(.streamProgress(stream))
    // Once more, so that the rate falls to nothing when the bytes stop.
    if bytes > 0 {
      progress.set(after: Self.progressInterval) { [weak self] in self?.showProgress() }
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
  var failure: Failure {
    Failure(error?.code ?? "stream_cancelled", error?.detail ?? "The stream was cancelled.")
  }
}
