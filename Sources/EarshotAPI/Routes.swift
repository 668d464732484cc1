import EarshotEngine
import EarshotHTTP

/// What the path of every resource starts with.
let apiPrefix = "/api/v1"

/// Everything under the API's prefix. An app may call only what is listed as open to all.
func routes(
  gateway: Gateway, feeds: EventFeeds, sockets: SocketResource, tickets: DownloadTickets,
  options: APIOptions
) -> [Endpoint] {
  let (own, peers) = (SelfResource(gateway: gateway), PeerResource(gateway: gateway))
  let invitations = InvitationResource(gateway: gateway)
  // Each of these answers from the view of `request.app`.
  let openToAll = [
    own.endpoints, peers.endpoints, invitations.endpoints,
    SessionResource(gateway: gateway).endpoints,
    MessageResource(gateway: gateway).endpoints,
    TransferResource(gateway: gateway, tickets: tickets, options: options).endpoints,
    StreamResource(gateway: gateway).endpoints,
    EventResource(gateway: gateway, feeds: feeds).endpoints, sockets.endpoints,
  ]
  let ownerOnly = [
    own.ownerEndpoints, peers.ownerEndpoints, invitations.ownerEndpoints,
    GuestLinkResource(gateway: gateway, options: options).endpoints,
    AppResource(gateway: gateway, feeds: feeds).endpoints,
  ]
  // These look an ID up in the caller's own view alone, and so need no `ViewGuard`.
  let withinOwnView = GroupResource(gateway: gateway).endpoints
  return openToAll.joined().map(ViewGuard(gateway: gateway).guarding) + withinOwnView
    + ownerOnly.joined().map(\.forOwnerOnly)
}
