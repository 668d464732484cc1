import EarshotHTTP
import EarshotIO
import EarshotModels
import EarshotProtocol

/// The relay's HTTP side: who may ask what, and the step from a request to a WebSocket.
@Network
final class RelayRoutes {
  /// A gateway pings more often than this, so the relay's own pings go only to other clients.
  private static let roomHeartbeat = WebSocket.Heartbeat(every: .seconds(3), endingAfter: 3)

  nonisolated let admission: Admission
  private let rooms: Rooms
  private let switchboard = Switchboard()
  private let token: String?
  private let limits: RelayOptions.Limits
  private var refusals: [Refusal: Int] = [:]

  nonisolated init(token: String?, limits: RelayOptions.Limits) {
    self.token = token
    self.limits = limits
    admission = Admission(limits: limits)
    rooms = Rooms(limits: limits)
  }

  nonisolated var router: Router {
    let roomRoutes = [
      guarded("/v1/rooms/{room}") { try self.join($0) },
      guarded("/v1/rooms/{room}/slots/{slot}") { try self.check($0) },
      guarded("/v1/rooms/{room}/calls/{slot}") { try await self.call($0) },
      guarded("/v1/rooms/{room}/answers/{ticket}") { try self.answer($0) },
    ]
    // A proxy may pass its path prefix on or strip it, and the relay works either way.
    let prefixes = (0...4).map { String(repeating: "/{prefix}", count: $0) }
    return Router(
      prefixes.flatMap { prefix in roomRoutes.map { $0.prefixed(by: prefix) } } + [
        Endpoint(.get, "/healthz") { _ in .text("ok\n") },
        guarded("/metrics") { _ in self.metrics.response },
        Endpoint(.get, "/") { _ in
          .text("This is an Earshot relay. Give its address to a gateway as the relay link.\n")
        },
      ])
  }

  private func join(_ request: Request) throws(Refusal) -> Response {
    let room: RoomID = try request.identifier("room")
    let key = try request.webSocketKey
    let seat = try admission.admit(ClientAddress(of: request), joining: true)
    if let refusal = rooms.refusal(toJoin: room) { throw refusal }
    return upgrade(key, seat, RelayProtocol.messageBytes, Self.roomHeartbeat) {
      await self.rooms.host($0, in: room)
    }
  }

  private func check(_ request: Request) throws(Refusal) -> Response {
    let slot: SlotID = try request.identifier("slot")
    guard rooms[try request.identifier("room")]?.members[slot] != nil else { throw .notInRoom }
    return .noContent
  }

  /// The caller is answered only once its peer is there, so that a failure has an HTTP status.
  private func call(_ request: Request) async throws(Refusal) -> Response {
    let room: RoomID = try request.identifier("room")
    let slot: SlotID = try request.identifier("slot")
    let key = try request.webSocketKey
    guard let pass = request.headers[RelayProtocol.passHeader].flatMap(PassID.init) else {
      throw .invalidID
    }
    guard let caller = rooms[room]?.members.values.first(where: { $0.pass == pass }) else {
      throw .notInRoom
    }
    guard caller.calls.take(at: .now) else { throw .tooManyCalls }
    guard let callee = rooms[room]?.members[slot] else { throw .unknownSlot }
    let seat = try admission.admit(ClientAddress(of: request), joining: false)
    let answer = try await switchboard.ring(callee, from: caller, in: room)
    return upgrade(key, seat, RelayProtocol.tunnelMessageBytes, .tunnel) {
      await self.switchboard.splice(Switchboard.Leg(socket: $0, seat: seat), answer)
    }
  }

  private func answer(_ request: Request) throws(Refusal) -> Response {
    let room: RoomID = try request.identifier("room")
    let ticket: TicketID = try request.identifier("ticket")
    let key = try request.webSocketKey
    guard switchboard.isRinging(ticket, in: room) else { throw .unknownTicket }
    let seat = try admission.admit(ClientAddress(of: request), joining: false)
    return upgrade(key, seat, RelayProtocol.tunnelMessageBytes, .tunnel) {
      await self.switchboard.answer(ticket, in: room, with: Switchboard.Leg(socket: $0, seat: seat))
    }
  }

  private var metrics: Metrics {
    var page = Metrics()
    page.gauge("earshot_relay_rooms", "Rooms that hold a gateway.", rooms.count)
    page.gauge("earshot_relay_gateways", "Gateways in all rooms.", rooms.gatewayCount)
    page.gauge("earshot_relay_connections", "Open WebSockets.", admission.connectionCount)
    page.gauge("earshot_relay_open_tunnels", "Tunnels that are open.", switchboard.openTunnels)
    page.counter("earshot_relay_tunnels_total", "Tunnels opened.", switchboard.tunnelsEver)
    page.counter("earshot_relay_bytes_total", "Bytes passed on in tunnels.", switchboard.bytesEver)
    page.counter(
      "earshot_relay_refusals_total", "Requests refused, by cause.", by: "code",
      Dictionary(uniqueKeysWithValues: Refusal.allCases.map { ($0.rawValue, refusals[$0] ?? 0) }))
    return page
  }

  private nonisolated func guarded(_ pattern: String, _ respond: @escaping Handler) -> Endpoint {
    Endpoint(.get, pattern) { [self] request in
      do {
        if let token, !secretsAreEqual(Array(token.utf8), Array((request.bearerToken ?? "").utf8)) {
          throw Refusal.unauthorized
        }
        return try await respond(request)
      } catch let refusal as Refusal {
        return response(to: refusal)
      }
    }
  }

  private func response(to refusal: Refusal) -> Response {
    refusals[refusal, default: 0] += 1
    Log.debug("A request was refused: \(refusal.rawValue)")
    var response = Response(refusal.problem(under: limits))
    if refusal == .unauthorized { response.headers["WWW-Authenticate"] = "Bearer" }
    if refusal == .notAWebSocket { response.headers["Sec-WebSocket-Version"] = "13" }
    if [429, 503].contains(response.status) { response.headers["Retry-After"] = "1" }
    return response
  }

  private func upgrade(
    _ key: WebSocketKey, _ seat: Admission.Seat, _ messageLimit: Int,
    _ heartbeat: WebSocket.Heartbeat, then use: @escaping @Network (WebSocket) async -> Void
  ) -> Response {
    .upgrade(to: "websocket", headers: ["Sec-WebSocket-Accept": key.answer]) { connection, early in
      let socket = WebSocket(
        over: connection, as: .server, early: early, messageLimit: messageLimit,
        heartbeat: heartbeat)
      self.admission.occupy(seat, with: socket)
      await use(socket)
      withExtendedLifetime(seat) {}
    }
  }
}

extension Request {
  fileprivate func identifier<Subject>(_ name: String) throws(Refusal) -> Identifier<Subject> {
    let text = String(decoding: parameterBytes(name), as: UTF8.self)
    guard let identifier = Identifier<Subject>(rawValue: text) else { throw .invalidID }
    return identifier
  }

  /// The key of a well-formed opening handshake (RFC 6455, section 4.2.1).
  fileprivate var webSocketKey: WebSocketKey {
    get throws(Refusal) {
      func header(_ name: String, lists word: String) -> Bool {
        headers.all(name).contains {
          $0.lowercased().split { $0 == "," || $0.isWhitespace }.contains(word[...])
        }
      }
      guard method == .get, header("Upgrade", lists: "websocket"),
        header("Connection", lists: "upgrade"), headers["Sec-WebSocket-Version"] == "13",
        let key = headers["Sec-WebSocket-Key"].flatMap(WebSocketKey.init)
      else { throw .notAWebSocket }
      return key
    }
  }
}
