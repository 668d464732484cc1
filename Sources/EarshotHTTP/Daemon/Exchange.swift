import EarshotIO
import EarshotModels

/// One request and its response: where the library's callbacks meet the handler's task.
///
/// Safe to share because what both sides use is locked, and the rest belongs to the callbacks.
final class Exchange: @unchecked Sendable {
  /// What a callback tells the library.
  enum Step {
    case proceed
    /// The connection is suspended, and what was offered is to be offered again.
    case wait
    case close
  }

  private enum Phase { case head, body, answered }

  private enum Answer {
    case response(Response, ResponseWriter?)
    case refusedEarly
  }

  private struct State {
    var task: Task<Void, Never>?
    var answer: Answer?
    var isCancelled = false
    var timesOut = true
    var grace: Task<Void, Never>?
  }

  /// A body up to this size is read before the handler starts, which spares two changes of thread.
  private static let smallBody: Int64 = 64 << 10
  /// More than the framing between two chunks, so it means that another piece is on its way.
  private static let bulk = 4096
  /// How long a refused upload is read and dropped. Closing at once would reset the connection,
  /// and the client might never see the refusal.
  private static let lingering = Duration.seconds(5)

  let head: RequestHead
  let body: RequestBody
  let connection: Connection

  private let handler: Handler
  private let state = Locked(State())
  private var phase = Phase.head
  private var hasStarted = false

  init(_ head: RequestHead, on connection: Connection, handler: @escaping Handler) {
    self.head = head
    self.connection = connection
    self.handler = handler
    body = RequestBody(length: head.bodyLength, suspension: connection.suspension)
  }

  // MARK: On the library's thread

  /// Called once for the head, once for each piece of the body, and once at its end. A call that
  /// is told to wait is repeated.
  func advance(offered: UnsafeRawBufferPointer?) -> Step {
    connection.setTimesOut(state.withLock { $0.timesOut })
    switch phase {
    case .head: return admitBody()
    case .body: return offered.map(take) ?? answerWhenReady()
    case .answered: return .proceed
    }
  }

  private func admitBody() -> Step {
    if let flaw = head.flaw { return send(Response(flaw), through: nil) }
    let isSmall = body.length.map { $0 <= Self.smallBody } ?? false
    if isSmall, body.length == 0 || head.headers["Expect"] == nil {
      phase = .body
      return .proceed
    }
    guard startHandler() else { return turnAway() }
    return when(body.isWanted || answer != nil) {
      phase = .body
      return .proceed
    }
  }

  private func take(_ bytes: UnsafeRawBufferPointer) -> Step {
    when(body.hasRoom || answer != nil) {
      if answer == nil {
        body.append(
          bytes, moreFollows: bytes.count >= Self.bulk && connection.socket.unreadBytes >= Self.bulk
        )
      }
      return .proceed
    }
  }

  private func answerWhenReady() -> Step {
    body.finish()
    guard startHandler() else { return turnAway() }
    noticeDeparture()
    return when(answer != nil) {
      guard case .response(let response, let writer) = answer else { return .close }
      return send(response, through: writer)
    }
  }

  private func send(_ response: Response, through writer: ResponseWriter?) -> Step {
    phase = .answered
    if case .bytes = response.body { connection.endWork() }
    return response.queue(on: connection.handle, writer: writer) ? .proceed : .close
  }

  private func when(_ isReady: @autoclosure () -> Bool, _ step: () -> Step) -> Step {
    if !isReady() { connection.prepareToWait() }
    return switch connection.suspension.suspend(unless: isReady) {
    case .ready: step()
    case .suspended: .wait
    case .ended: .close
    }
  }

  private func turnAway() -> Step {
    send(.overloaded("The server has too many requests under way."), through: nil)
  }

  /// False if the server has no place for it.
  private func startHandler() -> Bool {
    if hasStarted { return true }
    guard connection.beginWork() else { return false }
    hasStarted = true
    state.withLock { state in
      state.task = Task { @Network in await self.runHandler() }
      if state.isCancelled { state.task?.cancel() }
    }
    return true
  }

  // MARK: On any thread

  private var answer: Answer? { state.withLock { $0.answer } }

  func disableIdleTimeout() {
    state.withLock { $0.timesOut = false }
    noticeDeparture()
  }

  /// A client that hangs up in the middle of its body is met by reading on to that place.
  func noticeDeparture() {
    guard let departure = connection.departure else { return }
    guard departure == .reset || body.isComplete else { return }
    let grace = connection.options.halfCloseGrace
    // A request with no time-out is live, and must not take bytes meant for a client that is there.
    guard departure == .hungUp, grace > .zero, state.withLock({ $0.timesOut }) else {
      return cancel()
    }
    state.withLock { state in
      guard state.grace == nil, !state.isCancelled else { return }
      state.grace = Task { if await pause(for: grace) { self.cancel() } }
    }
  }

  func cancel() {
    let (task, grace) = state.withLock { state in
      state.isCancelled = true
      return (state.task, state.grace)
    }
    task?.cancel()
    grace?.cancel()
  }

  /// The library is done with the request, whether or not it was answered.
  func abandon() {
    body.breakOff()
    cancel()
    if case .response(_, let writer?) = state.withLock({ $0.answer.take() }) { writer.abandon() }
  }

  // MARK: In the handler's task

  @Network private func runHandler() async {
    let response = await Response(catching: { try await handler(Request(self)) })
    if response.status >= 400, body.isArriving, case .bytes = response.body {
      // The library cannot answer in the middle of a body, which may be endless.
      connection.socket.sendLast(response.asLastBytes(withBody: head.method != .head))
      connection.endWork()
      give(.refusedEarly)
      await pause(for: Self.lingering)
      connection.socket.shutDown()
    } else if case .produced(let length, let produce) = response.body {
      let writer = ResponseWriter(
        on: connection, length: length, endsByClosing: head.isHTTP10 && length == nil)
      give(.response(response, writer))
      await writer.run(produce)
    } else {
      give(.response(response, nil))
    }
  }

  private func give(_ answer: Answer) {
    state.withLock { $0.answer = answer }
    connection.suspension.resume()
  }
}
