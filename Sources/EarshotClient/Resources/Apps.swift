extension GatewayClient {
  /// The apps that are registered at the gateway. Only its owner may call these.
  ///
  /// No event tells of changes to apps.
  public struct Apps: Sendable {
    let api: APITransport

    /// Registers an app if need be, and returns it with a new `token`, which is shown only this once.
    ///
    /// A client with that token is the app, and can be nothing else. Web pages of the `origins`, such
    /// as `https://example.com`, may use it too.
    public func create(_ name: String, origins: [String] = []) async throws -> App {
      let wanted = NewApp(
        name: try AppName(name),
        origins: origins.isEmpty ? nil : try origins.map { try WebOrigin($0) })
      return try await open(.post("apps").with(json: wanted)).response()
    }

    public func list() async throws -> [App] {
      // One page holds more than `Limits.apps`.
      let request = APIRequest.get("apps").with(PageRequest(limit: Limits.pageSize.upperBound))
      return try await (open(request).response() as Page<App>).items
    }

    public func get(_ name: String) async throws -> App {
      try await open(.get("apps", AppName(name))).response()
    }

    /// Ends the app's tokens and feeds, and leaves and erases its sessions. Received files stay.
    public func delete(_ name: String) async throws {
      _ = try await open(.delete("apps", AppName(name)))
    }

    private func open(_ request: APIRequest) async throws -> APIExchange {
      do {
        return try await api.open(request)
      } catch let problem as Problem where problem.code == "unknown_route" {
        throw Failure.noApps
      }
    }
  }
}
