import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket

/// `GET /socket`: checks the handshake, and keeps track of the open sockets.
@Network
final class SocketResource {
  nonisolated static let subprotocol = "earshot"
  private static let ownerSocketLimit = 256
  private static let heartbeat = WebSocket.Heartbeat(every: .seconds(20), endingAfter: 6)

  private let gateway: Gateway
  private let feeds: EventFeeds
  private let runtime: Runtime
  private let closed: Waiters<Bool>
  private var connections: [SocketConnection] = []
  private var isStopping = false

  init(gateway: Gateway, feeds: EventFeeds, runtime: Runtime) {
    self.gateway = gateway
    self.feeds = feeds
    self.runtime = runtime
    closed = Waiters(runtime)
  }

  nonisolated var endpoints: [Endpoint] { [Endpoint(.get, "/socket") { try self.upgrade($0) }] }

  func closeAll() async {
    isStopping = true
    for connection in connections { connection.close(.gatewayStops) }
    await closed.wait(for: true, atMost: .milliseconds(300)) { connections.isEmpty }
    for connection in connections { connection.socket.abort() }
  }

  private func upgrade(_ request: Request) throws -> Response {
    let reader = try AcceptedReader(request, gateway: gateway, feeds: feeds)
    guard let key = request.webSocketKeyText.flatMap(WebSocketKey.init) else { return Self.refusal }
    guard hasRoom(for: request.app) else {
      throw Problem.tooMany(
        "too_many_readers", "The owner has up to \(Self.ownerSocketLimit) sockets. Close some.")
    }
    var headers: Headers = ["Sec-WebSocket-Accept": key.acceptValue]
    if request.headers.list("Sec-WebSocket-Protocol").contains(Self.subprotocol) {
      headers["Sec-WebSocket-Protocol"] = Self.subprotocol
    }
    return .upgrade(to: "websocket", headers: headers) {
      [self, parser = request.worker] channel, early in
      // A message over the limit gets an error and does not end the socket, so none is set here.
      let socket = WebSocket(
        over: channel, as: .server, early: early, messageLimit: .max, isText: true,
        heartbeat: Self.heartbeat, runtime: runtime)
      guard !isStopping else { return await socket.end(.gatewayStops) }
      guard hasRoom(for: reader.feed.app) else {
        return await socket.end(.policy("Too many sockets are open"))
      }
      let connection = SocketConnection(
        socket, reader: reader, messages: gateway.messages, sessions: gateway.sessions,
        parser: parser, runtime: runtime)
      connections.append(connection)
      await connection.run()
      connections.removeAll { $0 === connection }
      closed.wake(true)
    }
  }

  /// An app's sockets count among its readers, which `AcceptedReader` limits.
  private func hasRoom(for app: AppName?) -> Bool {
    app != nil || connections.count { $0.app == nil } < Self.ownerSocketLimit
  }

  private static var refusal: Response {
    var response = Response(
      Problem(
        status: 426, code: "websocket_required", title: "Upgrade Required",
        detail: "This is a WebSocket. Open it with a client for those, or read GET /events."))
    response.headers["Sec-WebSocket-Version"] = "13"
    response.headers["Upgrade"] = "websocket"
    return response
  }
}

extension WebSocketClosure {
  fileprivate static let gatewayStops = goingAway("The gateway is stopping")
}
