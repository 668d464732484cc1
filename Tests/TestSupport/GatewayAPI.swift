import Foundation
import Testing

/// Whatever answers Earshot's API. Paths are relative to `/api/v1`.
package protocol GatewayAPI: Sendable {
  var name: String { get }
  var id: String { get }
  var client: TestClient { get }
}

extension TestGateway: GatewayAPI {}

extension GatewayAPI {
  /// The answer, whatever its status.
  package func request(
    _ method: String, _ path: String, _ body: DynamicJSON? = nil, headers: [String: String] = [:]
  ) async throws -> TestResponse {
    try await client.request(method, "/api/v1" + path, headers: headers, body: body?.encoded())
  }

  /// Begins a request whose bodies the test sends and reads at its own pace.
  package func open(_ method: String, _ path: String, headers: [String: String] = [:]) async throws
    -> TestExchange
  {
    try await client.open(method, "/api/v1" + path, headers: headers)
  }

  // These five throw unless the answer is a success.

  package func get(_ path: String) async throws -> DynamicJSON {
    try await success(of: request("GET", path), "GET \(path)")
  }

  @discardableResult
  package func post(_ path: String, _ body: DynamicJSON? = nil, headers: [String: String] = [:])
    async throws -> DynamicJSON
  {
    try await success(of: request("POST", path, body, headers: headers), "POST \(path)")
  }

  @discardableResult
  package func patch(_ path: String, _ body: DynamicJSON) async throws -> DynamicJSON {
    try await success(of: request("PATCH", path, body), "PATCH \(path)")
  }

  @discardableResult
  package func put(_ path: String, _ content: Data, headers: [String: String] = [:]) async throws
    -> DynamicJSON
  {
    try await success(
      of: client.request("PUT", "/api/v1" + path, headers: headers, body: content), "PUT \(path)")
  }

  package func delete(_ path: String) async throws {
    _ = try await success(of: request("DELETE", path), "DELETE \(path)")
  }

  /// The items of every page of a list.
  package func list(_ path: String) async throws -> [DynamicJSON] {
    let firstPage = path + (path.contains("?") ? "&" : "?") + "limit=1000"
    var page = try await get(firstPage)
    var items = page.items.array
    while page.more == true, let last = page.items.array.last {
      page = try await get("\(firstPage)&after=\(last.id)")
      items += page.items.array
    }
    return items
  }

  /// Reads `path` until its answer meets `condition`, and returns that answer.
  @discardableResult
  package func wait(
    for path: String, within limit: Duration = patience,
    at caller: SourceLocation = #_sourceLocation, until condition: (DynamicJSON) -> Bool
  ) async throws -> DynamicJSON {
    var last = DynamicJSON.null
    return try await eventually(
      "\(name)'s \(path) changed from \("\(last)".prefix(1500))", within: limit, at: caller
    ) { () -> DynamicJSON? in
      last = try await get(path)
      return condition(last) ? last : nil
    }
  }

  /// Reads `path` until its `state` is the one given.
  @discardableResult
  package func wait(
    for path: String, toBe state: String, within limit: Duration = patience,
    at caller: SourceLocation = #_sourceLocation
  ) async throws -> DynamicJSON {
    try await wait(for: path, within: limit, at: caller) { $0.state == state }
  }

  /// The event feed from now on. `query` is such as `types=message`.
  package func events(_ query: String = "", after lastEventID: String? = nil) async throws
    -> FeedReader
  {
    try await FeedReader(
      open(
        "GET", query.isEmpty ? "/events" : "/events?\(query)",
        headers: lastEventID.map { ["Last-Event-ID": $0] } ?? [:]))
  }

  private func success(of response: TestResponse, _ request: String) throws -> DynamicJSON {
    guard (200..<300).contains(response.status) else {
      throw TestFailure("\(name) answered \(request) with \(response.status): \(response.text)")
    }
    return response.body.isEmpty ? .null : try response.json
  }
}
