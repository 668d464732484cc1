import Foundation
import Synchronization
import TestSupport
import Testing

/// A real `earshot relay` on a host of its own, through any number of restarts.
final class TestRelay: Sendable {
  static let secret = "the-secret-of-the-test-room"

  let host: TestHost
  private let token: String?
  private let runs = Mutex<[TestProcess]>([])

  private init(host: TestHost, token: String?) {
    self.host = host
    self.token = token
  }

  static func start(token: String? = nil) async throws -> TestRelay {
    let relay = TestRelay(host: try await TestHost.start(), token: token)
    try await relay.start()
    return relay
  }

  var address: String { "\(host.address):7480" }
  var link: String { "http://\(token.map { $0 + "@" } ?? "")\(address)/#\(Self.secret)" }
  var log: String {
    get throws { try runs.withLock { $0 }.map { try $0.errors + $0.output }.joined() }
  }
  var metrics: String { get async throws { try await get("/metrics") } }

  func start() async throws {
    var environment = ["EARSHOT_LOG_LEVEL": "debug"]
    environment["EARSHOT_RELAY_TOKEN"] = token
    let process = try await host.launch(
      [Programs.earshot, "relay", "--http", "0.0.0.0:7480"], environment: environment,
      label: "relay")
    runs.withLock { $0.append(process) }
    try await eventually("the relay is up") { try await !get("/healthz").isEmpty }
  }

  func kill() async throws {
    let process = try #require(runs.withLock { $0.last })
    process.signal(SIGKILL)
    try await process.wait()
  }

  func metric(_ name: String) async throws -> Int {
    let line = try await metrics.split(separator: "\n").first {
      $0.hasPrefix("earshot_relay_\(name) ")
    }
    guard let value = line?.split(separator: " ").last.flatMap({ Int($0) }) else {
      throw TestFailure("The relay has no metric \(name).")
    }
    return value
  }

  func waitForGateways(_ count: Int, at caller: SourceLocation = #_sourceLocation) async throws {
    try await eventually("the relay holds \(count) gateways", at: caller) {
      try await metric("gateways") == count
    }
  }

  private func get(_ path: String) async throws -> String {
    try await TestClient(on: host, url: "http://127.0.0.1:7480")
      .request("GET", path, headers: ["Authorization": "Bearer \(token ?? "")"]).text
  }
}

extension TestGateway {
  /// A gateway with a relay link, behind a NAT of its own unless `attachment` says otherwise.
  static func start(
    _ name: String, relay link: String, attachment: TestHost.Attachment = .behindNAT,
    environment: [String: String] = [:]
  ) async throws -> TestGateway {
    try await start(
      name, on: TestHost.start(attachment),
      environment: environment.merging(["EARSHOT_RELAY": link]) { $1 })
  }

  /// Waits until each is connected to the other by that route.
  func reach(_ other: TestGateway, by route: String, at caller: SourceLocation = #_sourceLocation)
    async throws
  {
    for (near, far) in [(self, other), (other, self)] {
      try await near.wait(for: "/peers/\(far.id)", at: caller) {
        $0.state == "connected" && $0.route == route
      }
    }
  }

  /// Waits until the relay has failed with that code, and returns what the gateway says of it.
  @discardableResult
  func failAtRelay(with code: String, at caller: SourceLocation = #_sourceLocation) async throws
    -> String
  {
    try await wait(for: "/self", at: caller) {
      $0.relay.state == "failed" && $0.relay.error.code == code
    }.relay.error.detail.description
  }
}
