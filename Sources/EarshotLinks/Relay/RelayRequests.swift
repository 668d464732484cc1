import EarshotDomain
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotWebSocket

/// The four requests that a gateway makes of its relay, each on a new connection.
struct RelayRequests: Sendable {
  private static let roomHeartbeat = WebSocket.Heartbeat(every: .seconds(2), endingAfter: 3)

  let url: RelayURL
  let room: RoomID
  let runtime: Runtime

  func join() async throws(Failure) -> WebSocket {
    try await open("", limit: RelayProtocol.welcomeBytes, heartbeat: Self.roomHeartbeat)
  }

  /// The relay answers once the peer has, and may wait 8 s for that.
  func call(_ slot: SlotID, pass: PassID) async throws(Failure) -> WebSocket {
    try await open(
      "/calls/\(slot)", headers: [RelayProtocol.passHeader: pass.rawValue], within: .seconds(15))
  }

  func answer(_ ticket: TicketID) async throws(Failure) -> WebSocket {
    try await open("/answers/\(ticket)")
  }

  /// Whether a new connection reaches a relay that does not know `slot`. Any other failure returns
  /// false, since it is no reason to give up a connection that works.
  func hasMoved(awayFrom slot: SlotID) async -> Bool {
    do {
      try await open("/slots/\(slot)").abort()
      return false
    } catch {
      return error.meansRoomMoved
    }
  }

  private func open(
    _ path: String, headers: [String: String] = [:], within deadline: Duration = .seconds(10),
    limit: Int = RelayProtocol.tunnelMessageBytes, heartbeat: WebSocket.Heartbeat = .tunnel
  ) async throws(Failure) -> WebSocket {
    var headers = headers
    headers["Authorization"] = url.token.map { "Bearer \($0)" }
    let handshake = WebSocketHandshake(
      to: url.origin, path: "\(url.prefix)/v1/rooms/\(room)\(path)", headers: headers)
    do {
      return try await runtime.withTimeout(deadline) { @concurrent in
        try await handshake.open(messageLimit: limit, heartbeat: heartbeat, runtime: runtime)
      }
    } catch {
      throw Failure(reaching: url, error)
    }
  }
}
