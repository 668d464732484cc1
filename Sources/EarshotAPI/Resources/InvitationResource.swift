import EarshotEngine
import EarshotHTTP
import EarshotModels

struct InvitationResource {
  let gateway: Gateway

  var endpoints: [Endpoint] {
    [
      Endpoint(.post, "/invitations") { request in
        let (invitation, isNew) = try await gateway.invitations.invite(request.json())
        return try isNew ? .created(invitation, in: "/invitations") : .json(invitation)
      },
      Endpoint(.get, "/invitations") {
        try .json(gateway.invitations.list($0.query.page(), state: $0.query.state()))
      },
      Endpoint(.get, "/invitations/{id}") {
        try await .json(gateway.invitations.get($0.parameter("id"), waiting: $0.query.wait()))
      },
      Endpoint(.post, "/invitations/{id}/accept") {
        try await .json(gateway.invitations.accept($0.parameter("id")))
      },
      Endpoint(.post, "/invitations/{id}/decline") {
        try .json(gateway.invitations.decline($0.parameter("id")))
      },
      Endpoint(.post, "/invitations/{id}/block") {
        try await .json(gateway.invitations.block($0.parameter("id")))
      },
      Endpoint(.post, "/invitations/{id}/cancel") {
        try .json(gateway.invitations.cancel($0.parameter("id")))
      },
    ]
  }
}
