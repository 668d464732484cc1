import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket

/// Every room of a relay. One exists for as long as a gateway is in it.
@Network
final class Rooms {
  /// Each check is a new connection, so their number is bounded however many rooms there are.
  private static let checksPerSecond = 100

  private let limits: RelayOptions.Limits
  private let runtime: Runtime
  private var rooms: [RoomID: Room] = [:]

  nonisolated init(limits: RelayOptions.Limits, runtime: Runtime) {
    self.limits = limits
    self.runtime = runtime
  }

  var count: Int { rooms.count }
  var gatewayCount: Int { rooms.values.reduce(0) { $0 + $1.members.count } }

  subscript(id: RoomID) -> Room? { rooms[id] }

  /// Why one more gateway may not join the room, or nil if it may.
  func refusal(toJoin id: RoomID) -> RelayError? {
    guard let room = rooms[id] else { return rooms.count < limits.rooms ? nil : .tooManyRooms }
    return room.members.count < limits.gatewaysPerRoom ? nil : .roomFull
  }

  /// Keeps a gateway in the room until its connection ends.
  func host(_ socket: WebSocket, in id: RoomID) async {
    // Others may have taken the last place while this connection was being upgraded.
    if let refusal = refusal(toJoin: id) {
      return await socket.end(.policy(refusal.problem(under: limits).detail))
    }
    let room = rooms[id] ?? open(id)
    let member = RoomMember(socket: socket, callRate: limits.callsPerGateway)
    room.add(member)
    let closure = await readMessages(from: socket, of: member, in: room)
    Log.debug("A gateway left its room: \(closure)")
    room.remove(member)
    if room.members.isEmpty { rooms[id] = nil }
    await socket.end(closure)
  }

  private func open(_ id: RoomID) -> Room {
    let room = Room(runtime)
    rooms[id] = room
    room.scheduleChecks { [weak self] in .seconds(self?.count ?? 0) / Self.checksPerSecond }
    return room
  }

  private func readMessages(
    from socket: WebSocket, of member: RoomMember, in room: Room
  ) async -> WebSocketClosure {
    var rateLimiter = RateLimiter(RelayProtocol.messageRate)
    do {
      while true {
        let message = try RelayMessage(encoded: await socket.receiveMessage())
        guard rateLimiter.take(at: runtime.now) else {
          return .policy("More than \(RelayProtocol.messageRate.perSecond) messages a second")
        }
        switch message {
        case .note(let slot, let sealed):
          room.members[slot]?.sendOrDrop(.note(member.slot, sealed: sealed))
        case .moved: room.broadcastCheck()
        case .unknown: continue
        case .welcome, .joined, .left, .call, .check:
          return .protocolError("Only a relay sends that message")
        }
      }
    } catch let error as FormatError {
      return .protocolError("A message is malformed: \(error)")
    } catch {
      return .goingAway("\(error)")
    }
  }
}
