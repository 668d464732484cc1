/// An open WebSocket (RFC 6455) that carries binary messages, answers pings and sends its own.
///
/// Its work runs on the executor that calls it. Any task may send. It is safe to share because
/// one task alone receives and ends it, and only that task touches the state that is not locked.
package final class WebSocket: @unchecked Sendable {
  package enum Role: Sendable { case client, server }

  /// How a connection is kept from looking idle to a proxy, and how a dead one is noticed.
  package struct Heartbeat: Sendable {
    let interval: Duration
    let silentBeats: Int

    /// Beats are counted rather than timed, so a process that was frozen does not blame its peer.
    package init(every interval: Duration, endingAfter silentBeats: Int) {
      self.interval = interval
      self.silentBeats = silentBeats
    }
  }

  private struct Activity {
    /// While nobody reads, silence says nothing about the other end.
    var isListening = false
    var silentBeats = 0
    var hasSent = false
    var timeout: TimeoutError?
  }

  private let channel: any ByteChannel
  private let sender: FrameSender
  private let activity = Locked(Activity())
  private var beating: Task<Void, Never>?

  private var decoder: FrameDecoder
  private var reader: AdaptiveReader
  private var piecesRead: UInt8 = 0
  private var hasReceivedClose = false
  private var hasBrokenFrame = false

  /// `early` is what was read from `channel` beyond the handshake.
  package init(
    over channel: any ByteChannel, as role: Role, early: [UInt8] = [], messageLimit: Int,
    heartbeat: Heartbeat
  ) {
    self.channel = channel
    sender = FrameSender(channel, masks: role == .client)
    decoder = FrameDecoder(expectsMask: role == .server, messageLimit: messageLimit)
    reader = AdaptiveReader(channel)
    decoder.feed(early)
    beating = Task { [weak self] in
      while await pause(for: heartbeat.interval) { self?.beat(heartbeat) }
    }
  }

  deinit {
    beating?.cancel()
    channel.close()
  }

  /// How much has been posted and is not written yet.
  package var queuedBytes: Int { sender.queuedBytes }

  /// Returns once the message has been written, so a slow reader slows the caller.
  package func send(_ message: [UInt8]) async throws(ConnectionClosed) {
    activity.withLock { $0.hasSent = true }
    try await sender.send(.binary, message)
  }

  /// Queues a message. The caller keeps `queuedBytes` within bounds.
  package func post(_ message: [UInt8]) { sender.post(.binary, message) }

  /// The next whole message. Throws a `WebSocketClosure` once either end has closed with a reason.
  /// After any error, the next step is `end` or `abort`.
  package func receiveMessage() async throws -> [UInt8] {
    var message: [UInt8] = []
    while true {
      let (bytes, endsMessage) = try await nextData()
      message += bytes
      // Half a message is no sign of life, or one that never ends would hold the connection.
      guard endsMessage else { continue }
      noteLife()
      return message
    }
  }

  /// Whatever has arrived of the next message, for a stream to which boundaries mean nothing.
  package func receiveBytes() async throws -> [UInt8] {
    let bytes = try await nextData().bytes
    noteLife()
    return bytes
  }

  /// Queues a close frame behind what was sent. Receiving goes on until the other end answers it.
  package func beginClosing(_ closure: WebSocketClosure = .normal) {
    sender.post(.close, closure.payload)
  }

  /// Ends the connection within a second. The receiving task calls this when it is done.
  package func end(_ closure: WebSocketClosure = .normal) async {
    beginClosing(closure)
    let deadline = Task { if await pause(for: .seconds(1)) { abort() } }
    await sender.flush()
    await awaitAnswerToClose()
    deadline.cancel()
    abort()
  }

  /// Ends the connection at once, from any task.
  package func abort() { channel.close() }

  /// Closing over unread bytes resets the connection, which can take the close frame with it.
  /// A failure to read only ends the wait, since the connection is given up either way.
  private func awaitAnswerToClose() async {
    // A client that has answered may wait for the server to hang up (RFC 6455, section 7.1.1).
    while !hasReceivedClose, !hasBrokenFrame, (try? await nextData()) != nil {}
    // Nothing after a broken frame may be read as frames (section 7.1.7).
    while hasBrokenFrame, let unread = try? await reader.read(), !unread.isEmpty {}
  }

  private func nextData() async throws -> (bytes: [UInt8], endsMessage: Bool) {
    while true {
      // One read can hold tens of thousands of tiny frames, and others share this thread.
      piecesRead &+= 1
      if piecesRead == 0 { await Task.yield() }
      switch try nextPiece() {
      case nil:
        decoder.feed(try await read())
      case .data(let bytes, let endsMessage):
        return (bytes, endsMessage)
      case .control(.close, let payload):
        hasReceivedClose = true
        let closure = WebSocketClosure(payload: payload)
        beginClosing(WebSocketClosure(code: closure.code, reason: ""))
        throw closure
      case .control(let opcode, let payload):
        noteLife()
        guard opcode == .ping else { continue }
        activity.withLock { $0.hasSent = true }
        sender.post(.pong, payload)
      }
    }
  }

  private func nextPiece() throws(WebSocketClosure) -> FrameDecoder.Piece? {
    do {
      return try decoder.next()
    } catch {
      hasBrokenFrame = true
      beginClosing(error)
      throw error
    }
  }

  private func read() async throws -> [UInt8] {
    activity.withLock { $0.isListening = true }
    defer { activity.withLock { $0.isListening = false } }
    do {
      let bytes = try await reader.read()
      guard !bytes.isEmpty else { throw ConnectionClosed() }
      return bytes
    } catch {
      throw activity.withLock { $0.timeout } ?? error
    }
  }

  private func noteLife() { activity.withLock { $0.silentBeats = 0 } }

  private func beat(_ heartbeat: Heartbeat) {
    let (isLively, isDead) = activity.withLock { activity in
      let isLively = activity.hasSent && activity.silentBeats == 0
      activity.hasSent = false
      if activity.isListening { activity.silentBeats += 1 }
      if activity.silentBeats >= heartbeat.silentBeats {
        activity.timeout = TimeoutError(limit: heartbeat.interval * heartbeat.silentBeats)
      }
      return (isLively, activity.timeout != nil)
    }
    if isDead {
      abort()
    } else if !isLively, sender.queuedBytes == 0 {
      sender.post(.ping, [])
    }
  }
}

extension WebSocket.Heartbeat {
  /// Both ends of a tunnel's connection beat alike: whichever of them is not held up by a slow
  /// reader keeps a proxy between them from seeing an idle connection.
  package static let tunnel = Self(every: .seconds(5), endingAfter: 6)
}
