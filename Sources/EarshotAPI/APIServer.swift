import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// A gateway's HTTP server: the API, the dashboard, `/healthz` and `/metrics`.
package final class APIServer: Sendable {
  let router: Router
  private let server: HTTPServer
  private let sockets: SocketResource

  @Network package init(gateway: Gateway, feeds: EventFeeds, options: APIOptions, runtime: Runtime)
    throws(Failure)
  {
    let tickets = DownloadTickets(runtime)
    let monitoring = Monitoring(gateway: gateway, feed: feeds[nil])
    feeds.reportCongestion = { [weak inbox = gateway.unstoredInbox] in
      inbox?.setCongested($0, for: $1)
    }
    gateway.deletions.reportToFeed = { sends, invitations, app in
      feeds[app].erase(sends, invitations)
    }
    sockets = SocketResource(gateway: gateway, feeds: feeds, runtime: runtime)
    let resources = routes(
      gateway: gateway, feeds: feeds, sockets: sockets, tickets: tickets, options: options)
    let dashboard = DashboardFiles(in: options.publicFolder, runtime: runtime)
    router = Router(
      resources.map { $0.prefixed(by: apiPrefix) }
        + (monitoring.endpoints + [dashboard.openAPI]).map(\.forOwnerOnly),
      publicFallback: dashboard.respond)
    let steps: [any Middleware] = [
      monitoring, SecurityHeaders(), CrossOriginSharing(apps: gateway.apps), OverloadDetector(),
      FailureResponder { Problem($0) },
      AccessControl(options, router: router, tickets: tickets, apps: gateway.apps), Preconditions(),
    ]
    server = try HTTPServer(
      addresses: options.addresses, options: HTTPServer.Options(halfCloseGrace: .seconds(5)),
      runtime: runtime, handler: steps.chained(to: router.respond))
  }

  /// Where it listens, with the port that was picked in place of 0.
  package var addresses: [SocketAddress] { server.addresses }

  package func stop() async {
    await sockets.closeAll()
    await server.stop()
  }
}
