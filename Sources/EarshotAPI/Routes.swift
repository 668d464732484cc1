import EarshotEngine
import EarshotHTTP

/// Everything under the API's prefix.
func routes(gateway: Gateway, feed: EventFeed, access: Access, options: APIOptions) -> [Endpoint] {
  [
    SelfResource(gateway: gateway).endpoints,
    PeerResource(gateway: gateway).endpoints,
    InvitationResource(gateway: gateway).endpoints,
    SessionResource(gateway: gateway).endpoints,
    MessageResource(gateway: gateway).endpoints,
    TransferResource(gateway: gateway, access: access, options: options).endpoints,
    StreamResource(gateway: gateway).endpoints,
    [Endpoint(.get, "/events", feed.respond)],
  ].flatMap { $0 }
}
