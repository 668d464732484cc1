import EarshotIO

/// `earshot serve`.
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
    Network.replaceThreadPool()
    let running = try await RunningGateway.start(configuration.gateway, api: configuration.api)
    let banner = await Banner(of: running, isRelayOnly: configuration.gateway.isRelayOnly)
    Console.output.print(banner.text(showingSecrets: Console.output.isTerminal))
    await stopRequest.wait()
    await running.stop()
  }
}
