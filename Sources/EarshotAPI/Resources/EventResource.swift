import EarshotEngine
import EarshotHTTP
import EarshotRuntime

struct EventResource {
  let gateway: Gateway
  let feeds: EventFeeds

  var endpoints: [Endpoint] { [Endpoint(.get, "/events", watch)] }

  @Network private func watch(_ request: Request) async throws -> Response {
    let reader = try AcceptedReader(request, gateway: gateway, feeds: feeds)
    return .eventStream { writer in
      guard request.method != .head else { return }
      try await reader.serve(reader.subscribe(writer))
    }
  }
}
