import Foundation
import TestSupport
import Testing

/// An app on a gateway, which calls with a token of its own.
struct TestApp: GatewayAPI {
  let gateway: TestGateway
  let app: String
  let token: String
  private(set) var client: TestClient
  /// It keeps the app running.
  private(set) var feed: FeedReader!

  var name: String { "\(app) on \(gateway.name)" }
  var id: String { gateway.id }

  init(_ app: String, on gateway: TestGateway, origins: [String] = []) async throws {
    let made = try await gateway.post("/apps", ["name": app, "origins": origins])
    try await self.init(app, on: gateway, token: made.token.description)
  }

  init(_ app: String, on gateway: TestGateway, token: String) async throws {
    (self.gateway, self.app, self.token) = (gateway, app, token)
    client = gateway.client
    try await connect()
  }

  /// Call it after a restart too.
  mutating func connect() async throws {
    client = try TestClient(
      on: gateway.host, url: gateway.url, headers: ["Authorization": "Bearer \(token)"])
    feed = try await events()
  }
}

/// One app on two new gateways, and the ID of its pair.
func pairedApps(_ app: String = "chess") async throws -> (TestApp, TestApp, session: String) {
  let (alice, bob) = try await twoGateways()
  return try await pairedApps(app, on: alice, bob)
}

func pairedApps(_ app: String, on alice: TestGateway, _ bob: TestGateway) async throws -> (
  TestApp, TestApp, session: String
) {
  let (first, second) = try await (TestApp(app, on: alice), TestApp(app, on: bob))
  return (first, second, try await first.pair(with: second))
}

extension TestResponse {
  /// Such as `404 unknown_session`.
  var problem: String { "\(status) \((try? json.code) ?? .null)" }
}
