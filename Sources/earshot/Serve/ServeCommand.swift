import EarshotAPI
import EarshotEngine
import EarshotIO
import EarshotModels

/// `earshot serve`: a gateway and its API, from start to goodbye.
enum ServeCommand {
  static let command = Command(
    name: "serve", summary: "Run the gateway, with its dashboard and API",
    details: [
      "--accept and --relay fix their settings while it runs. --name and --info only set the "
        + "value at the start.",
      "EARSHOT_TOKEN sets the API's token. Without it, one is made and kept in the data folder.",
    ],
    options: ServeOptions.all
  ) { arguments in
    let configuration = try ServeConfiguration(arguments)
    let stopRequest = try ServerProcess.prepare(arguments)
    try configuration.checkFolders()
    try await serve(configuration, until: stopRequest)
  }

  /// All that can fail comes before `start`, so that no peer hears of a gateway that never ran.
  @Network private static func serve(
    _ configuration: ServeConfiguration, until stopRequest: StopRequest
  ) async throws {
    let feed = EventFeed()
    let gateway = try await Gateway(configuration.gateway, emit: feed.publish)
    // Only from here on is the folder this process's own.
    defer { gateway.folder.withdrawURL() }
    var options = configuration.api
    if options.token.isEmpty { options.token = try gateway.folder.token() }
    let server = try APIServer(gateway: gateway, feed: feed, options: options)
    let url = ServerProcess.localURL(of: server.addresses[0])
    try gateway.folder.publish(url: url)
    gateway.start()

    let banner = Banner(
      gateway: gateway.settings.current, url: url, api: options, dataFolder: gateway.folder.path,
      isRelayOnly: configuration.gateway.isRelayOnly)
    Console.output.print(banner.text(showingSecrets: Console.output.isTerminal))

    await stopRequest.wait()
    // The API goes first, so that nothing is accepted after the last write to the database.
    await server.stop()
    await gateway.stop()
  }
}
