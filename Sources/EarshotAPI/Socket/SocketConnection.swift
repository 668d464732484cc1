import EarshotEngine
import EarshotHTTP
import EarshotJSON
import EarshotModels
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket

/// One client's WebSocket: events down, and messages up.
///
/// It reads the next send without waiting for the answer to the last. It stops reading while the
/// disk, a recipient or the client itself is behind, and TCP then stops the client.
@Network
final class SocketConnection {
  private static let uncommittedLimit = (count: 512, bytes: 8 << 20)

  let socket: WebSocket
  private let reader: AcceptedReader
  private let messages: Messages
  private let sessions: Sessions
  /// For JSON that is large enough to hold up the network thread.
  private let parser: any WorkQueue
  private let runtime: Runtime
  private let sink: SocketSink
  private let answered: Waiters<Bool>
  private let closing: OneShotTimer
  private var uncommitted = (count: 0, bytes: 0)
  private var closure: WebSocketClosure?

  init(
    _ socket: WebSocket, reader: AcceptedReader, messages: Messages, sessions: Sessions,
    parser: any WorkQueue, runtime: Runtime
  ) {
    self.socket = socket
    self.reader = reader
    self.messages = messages
    self.sessions = sessions
    self.parser = parser
    self.runtime = runtime
    sink = SocketSink(socket, runtime: runtime)
    answered = Waiters(runtime)
    closing = OneShotTimer(runtime)
  }

  var app: AppName? { reader.feed.app }

  /// Returns once the socket has ended.
  func run() async {
    let subscription = reader.subscribe(sink)
    subscription.onClose = { [weak self] in self?.close(.revoked) }
    let events = runtime.spawn { [self] in
      do {
        try await reader.serve(subscription)
        if reader.feed.isClosed { close(.revoked) }
      } catch {
        close(.goingAway("\(error)"))
      }
    }
    do {
      while true { try await takeSend(pacedBy: subscription) }
    } catch {
      Log.debug("A socket has ended: \(error)")
    }
    events.cancel()
    await socket.end(closure ?? .normal)
    await events.value
  }

  /// No send is taken afterwards. A client that does not answer is cut off.
  func close(_ reason: WebSocketClosure) {
    guard closure == nil else { return }
    closure = reason
    socket.beginClosing(reason)
    closing.set(after: .seconds(1)) { [socket] in socket.abort() }
  }

  private func takeSend(pacedBy subscription: Subscription) async throws {
    let limit = Self.uncommittedLimit
    await waitForAnswers { uncommitted.count < limit.count && uncommitted.bytes < limit.bytes }
    try await sink.waitForRoom()
    if subscription.isFarBehind, closure == nil { await subscription.waitUntilNear() }
    let bytes = try await socket.receiveMessage(keeping: Request.jsonLimit + 1)
    guard bytes.count <= Request.jsonLimit else {
      return answer(SocketRefusal(ref: nil, error: .sendTooLarge))
    }
    let parsed =
      bytes.count > Request.largeJSON
      ? await parser.run { SocketSend.parse(bytes) } : SocketSend.parse(bytes)
    switch parsed {
    case .success(let send): await submit(send, size: bytes.count)
    case .failure(let refusal): answer(refusal)
    }
  }

  private func submit(_ send: SocketSend, size: Int) async {
    let message = send.message
    do {
      guard try sessions.app(of: send.session) == app else {
        throw Failure.unknown("session", send.session)
      }
      let key = try send.key(of: app)
      if message.kind == .unstored {
        // It must not overtake the stored messages before it, which have yet to be committed.
        await waitForAnswers { uncommitted.count == 0 }
        try await messages.waitForRoom(for: message, in: send.session)
      }
      guard closure == nil else { return }
      uncommitted = (uncommitted.count + 1, uncommitted.bytes + size)
      messages.submit(message, in: send.session, key: key) { [self, ref = send.ref] result in
        uncommitted = (uncommitted.count - 1, uncommitted.bytes - size)
        answered.wake(true)
        switch result {
        case .success(let sent): ref.map { answer(SocketAcceptance(ref: $0, id: sent.id)) }
        case .failure(let failure): answer(SocketRefusal(ref: ref, error: Problem(failure)))
        }
      }
    } catch {
      let problem =
        error as? Problem ?? (error as? Failure).map { Problem($0) }
        ?? .internalError("internal_error", "The send failed: \(error)")
      answer(SocketRefusal(ref: send.ref, error: problem))
    }
  }

  private func waitForAnswers(until isDone: () -> Bool) async {
    if !isDone() { await answered.wait(for: true, atMost: .seconds(Int32.max), until: isDone) }
  }

  private func answer(_ frame: some Encodable) {
    do { socket.post(try JSON.encode(frame)) } catch {
      Log.error("Cannot encode an answer: \(error)")
    }
  }
}

extension WebSocketClosure {
  fileprivate static let revoked = policy("The owner has revoked this app")
}

extension Problem {
  fileprivate static let sendTooLarge = tooLarge(
    "body_too_large", "A send takes up to \(Request.jsonLimit) bytes of JSON. Send a file instead.")
}
