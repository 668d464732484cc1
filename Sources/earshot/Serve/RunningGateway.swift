import EarshotAPI
import EarshotEngine
import EarshotIO

/// A gateway together with its API, from start to goodbye.
struct RunningGateway: Sendable {
  let gateway: Gateway
  /// With the token that is in force.
  let api: APIOptions
  let url: String
  private let server: APIServer

  /// Unless `api` has a token, the data folder's is used. All that can fail comes before the
  /// gateway starts, so that no peer hears of one that never ran.
  @Network static func start(_ options: GatewayOptions, api: APIOptions) async throws -> Self {
    let feed = EventFeed()
    let gateway = try await Gateway(options) { event in
      feed.publish(event)
      Allocator.trimSoon()
    }
    // One that was killed has left its URL behind. Only now is the folder this process's own.
    gateway.folder.withdrawURL()
    var api = api
    api.tokenFile = "\(options.dataFolder)/\(DataFolder.tokenFile)"
    if api.token.isEmpty { api.token = try gateway.folder.token() }
    let server = try APIServer(gateway: gateway, feed: feed, options: api)
    let url = ServerProcess.localURL(of: server.addresses[0])
    try gateway.folder.publish(url: url)
    gateway.start()
    return Self(gateway: gateway, api: api, url: url, server: server)
  }

  /// The API goes first, so that nothing is accepted after the last write to the database.
  @Network func stop() async {
    await server.stop()
    await gateway.stop()
    gateway.folder.withdrawURL()
  }
}
