import EarshotIO
import EarshotModels
import EarshotProtocol

/// One gateway's connection to a room.
@Network
final class Member {
  /// How far a member may fall behind. Notes are dropped first, since gateways ask again, and
  /// since a neighbour could otherwise get a member thrown out by flooding it.
  private static let noteBacklog = 256 << 10
  private static let fatalBacklog = noteBacklog + (64 << 10)

  let slot = SlotID.random()
  let pass = PassID.random()
  var calls: Allowance
  private let socket: WebSocket

  init(socket: WebSocket, callRate: Rate) {
    self.socket = socket
    calls = Allowance(callRate)
  }

  /// For what the member must not miss.
  func tell(_ message: RelayMessage) {
    guard socket.queuedBytes < Self.fatalBacklog else { return socket.abort() }
    socket.post(message.wireBytes)
  }

  /// For what its neighbours send it.
  func offer(_ message: RelayMessage) {
    if socket.queuedBytes < Self.noteBacklog { socket.post(message.wireBytes) }
  }
}

/// The gateways that hold one link.
///
/// A load balancer may start to send the room's new connections to another relay while the old
/// ones stay here, which would split the room for good. Only a gateway can find that out, by
/// connecting anew, so the room has one of them check from time to time.
@Network
final class Room {
  private(set) var members: [SlotID: Member] = [:]
  private let opened = ContinuousClock.now
  private let nextCheck = Alarm()
  private var alerts = Allowance(Rate(perSecond: 1, burst: 1))

  func add(_ member: Member) {
    member.tell(.welcome(member.slot, member.pass, others: Array(members.keys)))
    for other in members.values { other.tell(.joined(member.slot)) }
    members[member.slot] = member
  }

  func remove(_ member: Member) {
    members[member.slot] = nil
    for other in members.values { other.tell(.left(member.slot)) }
  }

  /// One member's word is not enough to close a room, so each is asked to see for itself.
  func askEveryoneToCheck() {
    guard alerts.take(at: .now) else { return }
    for member in members.values { member.tell(.check) }
  }

  /// A young room is checked most often, as it may be here only while its own relay restarts.
  func scheduleChecks(atLeastApart floor: @escaping @Network () -> Duration) {
    let byAge = min(max((.now - opened) / 60, .milliseconds(1500)), .seconds(30))
    nextCheck.set(after: max(byAge, floor())) { [weak self] in
      self?.members.values.randomElement()?.tell(.check)
      self?.scheduleChecks(atLeastApart: floor)
    }
  }
}
