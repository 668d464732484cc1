import EarshotEngine
import EarshotHTTP
import EarshotIO
import EarshotModels

/// A gateway's HTTP side: its API, its dashboard, and what watches over it.
package final class APIServer: Sendable {
  let router: Router
  private let server: HTTPServer

  package init(gateway: Gateway, feed: EventFeed, options: APIOptions) throws(Failure) {
    let access = Access(options)
    let monitoring = Monitoring(gateway: gateway, feed: feed)
    let resources = routes(gateway: gateway, feed: feed, access: access, options: options)
    let dashboard = DashboardFiles(in: options.publicFolder)
    router = Router(
      resources.map { $0.prefixed(by: apiPrefix) } + monitoring.endpoints + [dashboard.openAPI])
    let steps: [any Middleware] = [
      monitoring, BrowserRules(), Overload(), access, Preconditions(), dashboard,
    ]
    server = try HTTPServer(
      addresses: options.addresses, options: HTTPServer.Options(halfCloseGrace: .seconds(5)),
      handler: steps.leading(to: router.respond))
  }

  /// Where it listens, with the port that was picked in place of 0.
  package var addresses: [SocketAddress] { server.addresses }

  package func stop() async { await server.stop() }
}
