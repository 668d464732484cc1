import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket

/// One connection to a room, from the relay's welcome until it ends.
@Network
final class RoomConnection {
  /// Half of what a relay allows, since the network may delay notes and deliver them in a burst.
  private static let noteRate = Rate(
    perSecond: RelayProtocol.messageRate.perSecond / 2, burst: RelayProtocol.messageRate.burst / 2)
  private static let backlogLimit = 256 << 10

  let pass: PassID
  private(set) var tracker: PresenceTracker
  /// Whether `followRoom` is ending this connection, because the room is on another relay now.
  private(set) var hasMoved = false

  private let socket: WebSocket
  private let requests: RelayRequests
  private let report: @Network ([RelayEvent]) -> Void
  private var noteLimiter = RateLimiter(noteRate)
  private let ticker: OneShotTimer
  private let pacer: OneShotTimer
  private let closeDeadline: OneShotTimer
  private var checking: Task<Void, Never>?
  private var checks = RateLimiter(Rate(perSecond: 2, burst: 4))

  /// `makeTracker` is called once the relay has given this gateway its slot.
  init(
    _ requests: RelayRequests, makeTracker: (SlotID) -> PresenceTracker,
    report: @escaping @Network ([RelayEvent]) -> Void
  ) async throws(Failure) {
    let runtime = requests.runtime
    (ticker, pacer, closeDeadline) = (
      OneShotTimer(runtime), OneShotTimer(runtime), OneShotTimer(runtime)
    )
    let socket = try await requests.join()
    do {
      let first = try await runtime.withTimeout(.seconds(10)) {
        try await socket.receiveMessage()
      }
      guard case .welcome(let slot, let pass, let others) = try RelayMessage(encoded: first)
      else { throw FormatError("its first message is not a welcome") }
      var tracker = makeTracker(slot)
      for other in others { tracker.add(other) }
      self.tracker = tracker
      self.pass = pass
    } catch {
      throw Failure(reaching: requests.url, error)
    }
    self.socket = socket
    self.requests = requests
    self.report = report
  }

  /// Returns why the connection ended.
  func run(answer: (TicketID) -> Void) async -> Failure {
    defer {
      ticker.cancel()
      pacer.cancel()
      checking?.cancel()
      socket.abort()
    }
    scheduleTick()
    do {
      while true {
        flush()
        switch try RelayMessage(encoded: await socket.receiveMessage()) {
        case .joined(let slot): tracker.add(slot)
        case .left(let slot): tracker.remove(slot)
        case .note(let slot, let sealed): tracker.receive(sealed, from: slot)
        case .call(let slot, let ticket): if tracker.holdsSecret(slot) { answer(ticket) }
        case .check: checkIfMoved()
        case .welcome, .moved, .unknown: continue
        }
      }
    } catch {
      let moved = WebSocketClosure.goingAway("The room has moved to another relay")
      return Failure(losing: requests.url, hasMoved ? moved : error)
    }
  }

  func present(_ presence: Presence) {
    tracker.present(presence)
    flush()
  }

  /// Calls `followRoom` if a load balancer now sends the room's connections to another relay.
  func checkIfMoved() {
    guard checking == nil, checks.take(at: requests.runtime.now) else { return }
    checking = requests.runtime.spawn { [self] in
      if await requests.hasMoved(awayFrom: tracker.slot) { followRoom() }
      checking = nil
    }
  }

  /// Closes this connection, and has the relay ask the other members to check where the room is.
  func followRoom() {
    guard !hasMoved else { return }
    hasMoved = true
    socket.post(RelayMessage.moved.encoded)
    socket.beginClosing()
    // The room may have moved because this relay is dead, and then no answer comes.
    closeDeadline.set(after: .milliseconds(200)) { [socket] in socket.abort() }
  }

  private func scheduleTick() {
    ticker.set(after: PresenceTracker.tickInterval) { [weak self] in
      self?.tracker.tick()
      self?.flush()
      self?.scheduleTick()
    }
  }

  /// Sends the tracker's pending notes, within the rate limit, and reports its changes.
  private func flush() {
    while tracker.hasNotesToSend {
      guard socket.queuedBytes < Self.backlogLimit, noteLimiter.take(at: requests.runtime.now)
      else {
        pacer.set(after: .milliseconds(100)) { [weak self] in self?.flush() }
        break
      }
      if let note = tracker.nextNote() { socket.post(note.encoded) }
    }
    let changes = tracker.takeChanges()
    if !changes.isEmpty { report(changes) }
  }
}
