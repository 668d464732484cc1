import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket

/// One gateway's connection to a room.
@Network
final class RoomMember {
  /// Limits on a member's send queue. Notes are dropped first, since gateways repeat them, and
  /// since another member could otherwise get this one disconnected by flooding it.
  private static let noteBacklog = 256 << 10
  private static let fatalBacklog = noteBacklog + (64 << 10)

  let slot = SlotID.random()
  let pass = PassID.random()
  var calls: RateLimiter
  private let socket: WebSocket

  init(socket: WebSocket, callRate: Rate) {
    self.socket = socket
    calls = RateLimiter(callRate)
  }

  /// Queues a message that must not be lost, or disconnects a member that is too far behind.
  func send(_ message: RelayMessage) {
    guard socket.queuedBytes < Self.fatalBacklog else { return socket.abort() }
    socket.post(message.encoded)
  }

  /// Queues a note or call from another member, or drops it if this one is behind.
  func sendOrDrop(_ message: RelayMessage) {
    if socket.queuedBytes < Self.noteBacklog { socket.post(message.encoded) }
  }
}
