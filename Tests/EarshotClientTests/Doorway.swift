import EarshotClient
import EarshotIO
import Glibc
import TestSupport
import Testing

/// A port of the test process that leads to a gateway on its own host, through restarts too.
final class Doorway: Sendable {
  private struct Passage {
    var isShut = false
    var sockets: [AsyncDescriptor] = []
    var count = 0
  }

  let url: String
  let client: GatewayClient
  private let passage = Locked(Passage())
  private let serving: Task<Void, any Error>

  /// How many connections have been let through.
  var connections: Int { passage.withLock { $0.count } }

  init(to gateway: TestGateway) throws {
    let listener = try AsyncDescriptor.listeningOnLoopback()
    url = "http://\(try #require(listener.localAddress))"
    client = try GatewayClient(url: url, token: gateway.token)
    serving = Task { [passage] in
      while true {
        let near = try await listener.accept()
        guard !passage.withLock({ $0.isShut }), let far = try Self.connect(to: gateway) else {
          continue
        }
        passage.withLock {
          $0.sockets += [near, far]
          $0.count += 1
        }
        Task { await Self.copy(from: near, to: far) }
        Task { await Self.copy(from: far, to: near) }
      }
    }
  }

  /// Breaks every connection, and lets no new one through.
  func shut() {
    passage.withLock { passage in
      passage.isShut = true
      for socket in passage.sockets { socket.close() }
    }
  }

  func reopen() { passage.withLock { $0.isShut = false } }

  func takeDown() {
    serving.cancel()
    shut()
  }

  private static func connect(to gateway: TestGateway) throws -> AsyncDescriptor? {
    let socket = try gateway.host.makeSocket()
    var address = sockaddr_in()
    address.sin_family = sa_family_t(AF_INET)
    address.sin_port = UInt16(gateway.client.port).bigEndian
    address.sin_addr.s_addr = inet_addr("127.0.0.1")
    let status = withUnsafeBytes(of: address) {
      Glibc.connect(socket, $0.bindMemory(to: sockaddr.self).baseAddress, socklen_t($0.count))
    }
    let descriptor = AsyncDescriptor(owning: socket)
    return status == 0 ? descriptor : nil
  }

  private static func copy(from source: AsyncDescriptor, to sink: AsyncDescriptor) async {
    defer { sink.close() }
    while let bytes = try? await source.read(upTo: 1 << 16), !bytes.isEmpty,
      (try? await sink.write(bytes)) != nil
    {}
  }
}

extension AsyncDescriptor {
  static func listeningOnLoopback() throws -> AsyncDescriptor {
    try .listening(on: SocketAddress(#require(IPAddress("127.0.0.1")), port: 0))
  }
}

/// Alice and Bob in sight of each other, each with a client in the test process.
final class Couple: Sendable {
  let gateways: (alice: TestGateway, bob: TestGateway)
  let doors: (alice: Doorway, bob: Doorway)

  var alice: GatewayClient { doors.alice.client }
  var bob: GatewayClient { doors.bob.client }

  private init() async throws {
    gateways = try await twoGateways()
    doors = (try Doorway(to: gateways.alice), try Doorway(to: gateways.bob))
  }

  static func run(_ body: (Couple) async throws -> Void) async throws {
    let couple = try await Couple()
    defer { for door in [couple.doors.alice, couple.doors.bob] { door.takeDown() } }
    try await body(couple)
  }

  func pair() async throws -> SessionID {
    try #require(SessionID(rawValue: await gateways.alice.pair(with: gateways.bob)))
  }
}

/// The code of the `Problem` or `Failure` that `call` throws.
func refusal(of call: () async throws -> Any) async -> String? {
  do {
    _ = try await call()
    return nil
  } catch {
    return (error as? Problem)?.code ?? (error as? Failure)?.code ?? "\(error)"
  }
}
