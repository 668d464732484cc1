import EarshotEngine
import EarshotHTTP
import EarshotModels

struct SessionResource {
  struct NewGroup: Decodable {
    var name: DisplayName?
  }

  let gateway: Gateway

  var endpoints: [Endpoint] {
    [
      Endpoint(.post, "/sessions") { request in
        let group = try await request.json(ifEmpty: NewGroup())
        return try await .created(gateway.sessions.createGroup(name: group.name), in: "/sessions")
      },
      Endpoint(.get, "/sessions") {
        try .json(gateway.sessions.list($0.query.page(), state: $0.query.state()))
      },
      Endpoint(.get, "/sessions/{id}") { try .json(gateway.sessions.get($0.parameter("id"))) },
      Endpoint(.post, "/sessions/{id}/leave") {
        try await .json(gateway.sessions.leave($0.parameter("id")))
      },
      Endpoint(.delete, "/sessions/{id}") { request in
        try await gateway.sessions.erase(request.parameter("id"))
        return .noContent
      },
    ]
  }
}
