import EarshotAPI
import EarshotEngine
import EarshotGuests
import EarshotLinks
import EarshotLocalSend
import EarshotModels
import EarshotNative
import EarshotRuntime

/// The options of the two drivers for phones.
struct PhoneOptions: Sendable {
  var guests = GuestOptions()
  var localSend = LocalSendOptions()
}

/// A gateway together with its API, from start to goodbye.
struct RunningGateway: Sendable {
  let gateway: Gateway
  /// With the token that is in force.
  let api: APIOptions
  let url: String
  private let server: APIServer

  /// Unless `api` has a token, the data folder's is used. All that can fail comes before the
  /// gateway starts, so that no peer hears of one that never ran.
  @Network static func start(
    _ options: GatewayOptions, network: NetworkOptions, api: APIOptions,
    phones: PhoneOptions = PhoneOptions()
  )
    async throws -> Self
  {
    let feeds = EventFeeds(runtime: .shared)
    var phones = phones
    (phones.guests.interfaces, phones.localSend.interfaces) = (
      network.interfaces, network.interfaces
    )
    phones.guests.publicFolder = api.publicFolder
    let gateway = try await Gateway.native(options, network: network) {
      context, folder throws(Failure) in
      [
        try GuestDriver(context, options: phones.guests),
        try await LocalSendDriver(context, options: phones.localSend, folder: folder),
      ]
    } emit: { announcement in
      feeds.publish(announcement)
      Allocator.trimSoon()
    }
    // A gateway that was killed leaves its `url` file. It is removed now that the folder is locked.
    gateway.folder.withdrawURL()
    var api = api
    api.tokenFile = "\(options.dataFolder)/\(DataFolder.tokenFile)"
    if api.token.isEmpty { api.token = try gateway.folder.token() }
    let server = try APIServer(gateway: gateway, feeds: feeds, options: api, runtime: .shared)
    let url = ServerProcess.localURL(of: server.addresses[0])
    try gateway.folder.publish(url: url)
    gateway.start()
    _ = await gateway.settingsInEffect()
    return Self(gateway: gateway, api: api, url: url, server: server)
  }

  /// The API goes first, so that nothing is accepted after the last write to the database.
  @Network func stop() async {
    gateway.messages.stop()
    await Network.yield()
    await server.stop()
    await gateway.disconnect()
    gateway.folder.withdrawURL()
    // Running transfers get a moment to keep what has arrived. A stuck name lookup is not awaited.
    let stopped = Waiters<Bool>(.shared)
    Runtime.shared.spawn {
      await gateway.stop()
      stopped.wake(true)
    }
    await stopped.wait(for: true, atMost: .milliseconds(500))
  }
}
