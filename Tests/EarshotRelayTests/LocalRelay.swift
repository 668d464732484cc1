import EarshotCrypto
import EarshotDomain
import EarshotJSON
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotRelay
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket
import Glibc
import RuntimeTestSupport
import TestSupport
import Testing

/// A relay in this process, on loopback.
struct LocalRelay {
  static let secret = "0123456789abcdefghijkl"

  let server: RelayServer
  let clock = VirtualClock()
  let runtime: Runtime
  var address: SocketAddress { server.addresses[0] }
  var link: String { "http://\(address)/#\(Self.secret)" }

  init(
    port: UInt16 = 0, token: String? = nil, limits: (inout RelayOptions.Limits) -> Void = { _ in }
  ) throws {
    let loopback = SocketAddress(try #require(IPAddress("127.0.0.1")), port: port)
    var options = RelayOptions(addresses: [loopback], token: token)
    // libmicrohttpd measures this one in real time.
    options.limits.idleTimeout = .seconds(3600)
    limits(&options.limits)
    runtime = Runtime(clock: clock)
    server = try RelayServer(options, runtime: runtime)
  }

  func stop() async {
    await clock.fastForward { await server.stop() }
    await runtime.shutDown()
  }

  /// A WebSocket that the test speaks on by itself.
  func open(_ path: String, headers: [String: String] = [:]) async throws -> WebSocket {
    let origin = try #require(Origin(authority: "\(address)", isSecure: false))
    return try await WebSocketHandshake(to: origin, path: path, headers: headers)
      .open(messageLimit: 1 << 20, heartbeat: .tunnel, runtime: Runtime(clock: VirtualClock()))
  }

  func join(_ room: RoomID = .random(), from client: String = "192.0.2.1") async throws -> RawMember
  {
    let socket = try await open("/v1/rooms/\(room)", headers: ["X-Forwarded-For": client])
    let first = try RelayMessage(encoded: await socket.receiveMessage())
    guard case .welcome(let slot, let pass, let others) = first else {
      throw TestFailure("The first message is \(first).")
    }
    return RawMember(socket: socket, slot: slot, pass: pass, others: others)
  }

  /// The whole answer to a plain GET.
  func get(_ path: String, token: String = "") async throws -> String {
    let connection = try await AsyncDescriptor.connected(to: address)
    try await connection.write(
      Array("GET \(path) HTTP/1.0\r\nHost: relay\r\nAuthorization: Bearer \(token)\r\n\r\n".utf8))
    return String(decoding: try await connection.readAll(), as: UTF8.self)
  }

  func waitForMetric(_ name: String, toBe value: Int) async throws {
    try await eventually("\(name) is \(value)") {
      try await get("/metrics").contains("\nearshot_relay_\(name) \(value)\n")
    }
  }
}

/// A slot in a room that is not a gateway.
struct RawMember {
  let socket: WebSocket
  let slot: SlotID
  let pass: PassID
  let others: [SlotID]

  /// The next message other than a check, which comes by the clock.
  func next() async throws -> RelayMessage {
    let message = try RelayMessage(encoded: await socket.receiveMessage())
    return message == .check ? try await next() : message
  }

  func nextCall(from caller: RawMember) async throws -> TicketID {
    guard case .call(caller.slot, let ticket) = try await next() else {
      throw TestFailure("The next message is no call from that guest.")
    }
    return ticket
  }
}

/// A gateway's client of the relay, and all that it has reported.
@Network
final class TestPeer {
  let id: PeerID
  let client: RelayClient
  let clock = VirtualClock()
  let runtime: Runtime
  private let inbox = Inbox()

  @Network private final class Inbox {
    var peers: [PeerID: Presence] = [:]
    var tunnels: [AsyncDescriptor] = []
  }

  init(_ name: String, at link: String, service: String = "earshot") throws {
    let identity = try Identity(pem: Identity.generatePEM())
    id = identity.id
    runtime = Runtime(clock: clock)
    client = try RelayClient(
      url: RelayURL(link), identity: identity, service: ServiceType(service), runtime: runtime
    ) { [inbox] event in
      switch event {
      case .appeared(let peer, let presence): inbox.peers[peer] = presence
      case .vanished(let peer): inbox.peers[peer] = nil
      case .tunnel(let socket): inbox.tunnels.append(socket)
      case .statusChanged: break
      }
    }
    client.present(Presence(name: try DisplayName(name), info: DiscoveryInfo(), addresses: []))
  }

  deinit { Network.post { [client] in client.beginStopping() } }

  /// Lets the client's back-off run out, until it is in `state`.
  func retry(until state: RelayStatus.State) async throws {
    try await eventually("the client is \(state)") {
      if client.status.state != state { await clock.advance(by: .milliseconds(500)) }
      return client.status.state == state
    }
  }

  var peers: [PeerID: Presence] { inbox.peers }

  func meet(_ other: TestPeer) async throws {
    try await eventually("they see each other") { peers[other.id] != nil && other.peers[id] != nil }
  }

  /// This end and the other's.
  func tunnel(to other: TestPeer) async throws -> (AsyncDescriptor, AsyncDescriptor) {
    try await meet(other)
    let near = try await client.openTunnel(to: other.id)
    return (near, try await eventually("the tunnel arrives") { other.inbox.tunnels.popLast() })
  }
}

extension AsyncDescriptor {
  /// An end that closes with bytes unread shows as a reset, after all that it has written.
  func readAll(untilReset: Bool = false) async throws -> [UInt8] {
    var all: [UInt8] = []
    do {
      while case let more = try await read(upTo: 1 << 18), !more.isEmpty { all += more }
    } catch {
      guard untilReset, (error as? SystemError)?.code == ECONNRESET else { throw error }
    }
    return all
  }
}

/// The status and code with which `request` is refused.
func refusal(of request: () async throws -> some Sendable) async throws -> String {
  do {
    _ = try await request()
    return "not refused"
  } catch let refusal as WebSocketHandshake.Rejection {
    return "\(refusal.status) \(try JSON.decode(Problem.self, from: refusal.body).code)"
  }
}
