import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// The gateways that use one relay link.
///
/// A load balancer may start to send the room's new connections to another relay while the old
/// ones stay here, which would split the room for good. Only a gateway can find that out, by
/// connecting anew, so the room has one of them check from time to time.
@Network
final class Room {
  private(set) var members: [SlotID: RoomMember] = [:]
  private let runtime: Runtime
  private let opened: Instant
  private let nextCheck: OneShotTimer
  private var checkBroadcasts = RateLimiter(Rate(perSecond: 1, burst: 1))

  init(_ runtime: Runtime) {
    self.runtime = runtime
    opened = runtime.now
    nextCheck = OneShotTimer(runtime)
  }

  func add(_ member: RoomMember) {
    member.send(.welcome(member.slot, member.pass, others: Array(members.keys)))
    for other in members.values { other.send(.joined(member.slot)) }
    members[member.slot] = member
  }

  func remove(_ member: RoomMember) {
    members[member.slot] = nil
    for other in members.values { other.send(.left(member.slot)) }
  }

  /// One member's `moved` is not trusted, so every member is asked to check for itself.
  func broadcastCheck() {
    guard checkBroadcasts.take(at: runtime.now) else { return }
    for member in members.values { member.send(.check) }
  }

  /// A new room is checked most often: it may be on this relay only while its usual one restarts.
  func scheduleChecks(atLeastApart floor: @escaping @Network () -> Duration) {
    let byAge = min(max((runtime.now - opened) / 60, .milliseconds(1500)), .seconds(30))
    nextCheck.set(after: max(byAge, floor())) { [weak self] in
      self?.members.values.randomElement()?.send(.check)
      self?.scheduleChecks(atLeastApart: floor)
    }
  }
}
