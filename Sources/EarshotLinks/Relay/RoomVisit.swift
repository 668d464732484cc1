import EarshotIO
import EarshotModels
import EarshotProtocol

/// One connection to a room, from the relay's welcome until it ends.
@Network
final class RoomVisit {
  /// Half of what a relay allows, which leaves room for notes that a network delivers in a bunch.
  private static let noteRate = Rate(
    perSecond: RelayProtocol.messageRate.perSecond / 2, burst: RelayProtocol.messageRate.burst / 2)
  private static let backlogLimit = 256 << 10

  let pass: PassID
  private(set) var roster: RoomRoster

  private let socket: WebSocket
  private let requests: RelayRequests
  private let report: @Network ([RelayEvent]) -> Void
  private var allowance = Allowance(noteRate)
  private let ticker = Alarm()
  private let pacer = Alarm()
  private let parting = Alarm()
  private var checking: Task<Void, Never>?
  private var checks = Allowance(Rate(perSecond: 2, burst: 4))
  private var hasMoved = false

  /// `makeRoster` is called once the relay has given this gateway its slot.
  init(
    _ requests: RelayRequests, makeRoster: (SlotID) -> RoomRoster,
    report: @escaping @Network ([RelayEvent]) -> Void
  ) async throws(Failure) {
    let socket = try await requests.join()
    do {
      let first = try await withTimeout(.seconds(10)) { try await socket.receiveMessage() }
      guard case .welcome(let slot, let pass, let others) = try RelayMessage(wireBytes: first)
      else { throw WireError("its first message is not a welcome") }
      var roster = makeRoster(slot)
      for other in others { roster.add(other) }
      self.roster = roster
      self.pass = pass
    } catch {
      throw Failure(reaching: requests.link, error)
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
        settle()
        switch try RelayMessage(wireBytes: await socket.receiveMessage()) {
        case .joined(let slot): roster.add(slot)
        case .left(let slot): roster.remove(slot)
        case .note(let slot, let sealed): roster.receive(sealed, from: slot)
        case .call(let slot, let ticket): if roster.holdsSecret(slot) { answer(ticket) }
        case .check: checkPlacement()
        case .welcome, .moved, .unknown: continue
        }
      }
    } catch {
      let moved = WebSocketClosure.goingAway("The room has moved to another relay")
      return Failure(losing: requests.link, hasMoved ? moved : error)
    }
  }

  func present(_ presence: Presence) {
    roster.present(presence)
    settle()
  }

  /// Follows the room if a load balancer now sends it to another relay.
  func checkPlacement() {
    guard checking == nil, checks.take(at: .now) else { return }
    checking = Task {
      if await requests.hasMoved(awayFrom: roster.slot) { followRoom() }
      checking = nil
    }
  }

  /// Leaves this relay, and has it tell the others in the room to look too.
  func followRoom() {
    guard !hasMoved else { return }
    hasMoved = true
    socket.post(RelayMessage.moved.wireBytes)
    socket.beginClosing()
    // The room may have moved because this relay is dead, and then no answer comes.
    parting.set(after: .milliseconds(200)) { [socket] in socket.abort() }
  }

  private func scheduleTick() {
    ticker.set(after: RoomRoster.tickInterval) { [weak self] in
      self?.roster.tick()
      self?.settle()
      self?.scheduleTick()
    }
  }

  /// Sends what the roster owes, and reports what it has learnt.
  private func settle() {
    while roster.hasNotesToSend {
      guard socket.queuedBytes < Self.backlogLimit, allowance.take(at: .now) else {
        pacer.set(after: .milliseconds(100)) { [weak self] in self?.settle() }
        break
      }
      if let note = roster.nextNote() { socket.post(note.wireBytes) }
    }
    let changes = roster.takeChanges()
    if !changes.isEmpty { report(changes) }
  }
}
