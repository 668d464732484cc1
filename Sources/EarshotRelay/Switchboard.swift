import EarshotIO
import EarshotModels
import EarshotProtocol

/// Pairs the two connections of each tunnel, and passes bytes between them.
@Network
final class Switchboard {
  /// One connection of a tunnel.
  struct Leg {
    let socket: WebSocket
    let seat: Admission.Seat
  }

  private struct Call {
    let room: RoomID
    var answer: Leg?
  }

  private static let ringingTime = Duration.seconds(8)

  private var calls: [TicketID: Call] = [:]
  private let answers = Waiters<TicketID>()
  private let carried = Locked<UInt64>(0)
  private(set) var openTunnels = 0
  private(set) var tunnelsEver = 0

  nonisolated init() {}

  var bytesEver: UInt64 { carried.withLock { $0 } }

  /// Returns the connection with which `callee` answers.
  func ring(_ callee: Member, from caller: Member, in room: RoomID) async throws(Refusal) -> Leg {
    let ticket = TicketID.random()
    calls[ticket] = Call(room: room)
    callee.offer(.call(from: caller.slot, ticket))
    await answers.wait(for: ticket, atMost: Self.ringingTime) { calls[ticket]?.answer != nil }
    guard let answer = calls.removeValue(forKey: ticket)?.answer else { throw .noAnswer }
    return answer
  }

  func isRinging(_ ticket: TicketID, in room: RoomID) -> Bool {
    calls[ticket].map { $0.room == room && $0.answer == nil } ?? false
  }

  func answer(_ ticket: TicketID, in room: RoomID, with leg: Leg) async {
    guard isRinging(ticket, in: room) else {
      return await leg.socket.end(.goingAway("The caller has gone"))
    }
    calls[ticket]?.answer = leg
    answers.wake(ticket)
  }

  /// Returns once both connections have ended.
  func splice(_ first: Leg, _ second: Leg) async {
    openTunnels += 1
    tunnelsEver += 1
    async let forth: Void = forward(from: first, to: second.socket)
    async let back: Void = forward(from: second, to: first.socket)
    _ = await (forth, back)
    openTunnels -= 1
  }

  /// Holds one piece at a time, so a slow reader slows its own sender. It runs on any core.
  @concurrent nonisolated private func forward(from source: Leg, to target: WebSocket) async {
    do {
      while true {
        let bytes = try await source.socket.receiveBytes()
        // Once the target has gone the source is still read, until it answers the close frame
        // that waits behind the target's last bytes.
        guard (try? await target.send(bytes)) != nil else { continue }
        carried.withLock { $0 &+= UInt64(bytes.count) }
      }
    } catch {
      let isOrderly = (error as? WebSocketClosure)?.code == WebSocketClosure.normal.code
      target.beginClosing(isOrderly ? .normal : .goingAway("The other end of the tunnel was lost"))
      await source.socket.end(.goingAway("\(error)"))
    }
  }
}
