import EarshotEngine
import EarshotHTTP
import EarshotModels

/// This gateway: its settings, and how it is doing.
struct SelfResource {
  let gateway: Gateway

  var endpoints: [Endpoint] {
    [
      Endpoint(.get, "/self") { _ in try .json(gateway.settings.current) },
      Endpoint(.patch, "/self") { try await .json(gateway.settings.change($0.json())) },
      Endpoint(.get, "/diagnostics") { _ in try await .json(gateway.diagnostics()) },
    ]
  }
}
