@_exported import EarshotModels
import FoundationEssentials

/// Drives a running Earshot gateway through its API.
///
/// ```swift
/// let gateway = try GatewayClient()
/// let invitation = try await gateway.invitations.send(to: "laptop")
/// let answered = try await gateway.invitations.outcome(of: invitation.id)
/// try await gateway.messages.send("Hello", in: answered.session)
/// ```
///
/// A call throws a `Problem` with the API's `code` if the gateway refuses it, and a
/// `CancellationError` if its task is cancelled. Otherwise it throws a `Failure`:
///
/// - `no_gateway`, `connection_lost` or `no_answer` if the gateway is away;
/// - `tls_failed`, `proxy_login_refused` or `answer_not_understood` for a wrong URL or a proxy;
/// - `gateway_too_old` if it lacks apps, hosted groups, shared history or updates, as 0.2.0 does.
///
/// Any number of tasks may share one client, which keeps a few connections open. It leaves the
/// process's signal handlers and allocator alone.
public struct GatewayClient: Sendable {
  let api: APITransport

  /// The gateway that the `earshot` command would drive: the one at `EARSHOT_URL`, or else the one
  /// of `EARSHOT_DATA_DIR` or of the standard data folder. `EARSHOT_TOKEN` gives its token,
  /// and `EARSHOT_APP` an app to act as.
  public init() throws {
    try self.init(variables: ProcessInfo.processInfo.environment, app: nil)
  }

  /// The same gateway, as the app of that name sees it: with the app's own peers, invitations,
  /// sessions and events. The first call registers the app. It is advertised and browses while it has
  /// `events()` open, and for 5 s after.
  public init(app: String) throws {
    try self.init(variables: ProcessInfo.processInfo.environment, app: app)
  }

  init(variables: [String: String], app: String?) throws {
    let variables = variables.mapValues(\.trimmed).filter { !$0.value.isEmpty }
    let token = variables["EARSHOT_TOKEN"]
    let locator: GatewayLocator =
      if let url = variables["EARSHOT_URL"] {
        .fixed(try GatewayAddress(url, token: token))
      } else {
        .dataFolder(variables["EARSHOT_DATA_DIR"] ?? defaultDataFolder, token: token)
      }
    api = APITransport(locator, app: try (app ?? variables["EARSHOT_APP"]).map { try AppName($0) })
  }

  init(api: APITransport) { self.api = api }

  /// The gateway on this computer that keeps its data in that folder.
  ///
  /// Its address and token are looked up for each call, so it may start later, or restart on another
  /// port. `token` is for a gateway that was given one in place of the folder's.
  public init(dataFolder: String, token: String? = nil) {
    api = APITransport(.dataFolder(dataFolder, token: token))
  }

  /// The gateway at a URL such as `http://desk:7470`. A dashboard link will do, and brings its token.
  ///
  /// `USER:PASSWORD@` before the host is the login for a reverse proxy. Loopback is never reached
  /// through `http_proxy` and its like.
  public init(url: String, token: String? = nil) throws {
    api = APITransport(.fixed(try GatewayAddress(url, token: token)))
  }

  /// A client of the same gateway that acts as the app of that name, like `init(app:)`.
  ///
  /// If the gateway has no apps, each call throws `gateway_too_old` before it has any effect.
  public func acting(as app: String) throws -> GatewayClient {
    GatewayClient(api: APITransport(api.locator, app: try AppName(app)))
  }

  public var peers: Peers { Peers(api: api) }
  public var invitations: Invitations { Invitations(api: api) }
  public var sessions: Sessions { Sessions(api: api) }
  public var groups: Groups { Groups(api: api) }
  public var messages: Messages { Messages(api: api) }
  public var transfers: Transfers { Transfers(api: api) }
  public var streams: Streams { Streams(api: api) }
  public var guestLinks: GuestLinks { GuestLinks(api: api) }
  public var apps: Apps { Apps(api: api) }

  /// Who this gateway is, and its settings.
  public func settings() async throws -> SelfInfo { try await api.response(to: .get("self")) }

  /// Changes and saves settings. Those that `SettingsChange.init` does not take, such as `localsend`,
  /// are set as its properties.
  @discardableResult
  public func change(_ change: SettingsChange) async throws -> SelfInfo {
    try await api.response(to: .patch("self").with(json: change))
  }

  /// What works, what does not, and what to do about it.
  public func diagnostics() async throws -> Diagnostics {
    try await api.response(to: .get("diagnostics"))
  }

  /// What happens from now on: all of it, or only the events with those names or in that session.
  ///
  /// It returns once the feed is live. So call it first and read lists or act second, and nothing
  /// falls in between.
  public func events(_ names: Set<Event.Name> = [], in session: SessionID? = nil) async throws
    -> Events
  {
    try await events(names, in: session, since: nil)
  }

  /// The same, but first what came after the event `id`, which is an iterator's `lastEventID`.
  ///
  /// With `patience` it waits that long for a gateway that is not running. If the gateway starts
  /// meanwhile, or has only just started, a feed without an `id` begins at that start. So a program
  /// that is started beside its gateway gets what peers had queued.
  public func events(
    _ names: Set<Event.Name> = [], in session: SessionID? = nil, since id: String?,
    waitingUpTo patience: Duration? = nil
  ) async throws -> Events {
    try await events(names, in: session, since: id, waitingUpTo: patience) {}
  }

  package func events(
    _ names: Set<Event.Name>, in session: SessionID?, since id: String?,
    waitingUpTo patience: Duration?, ifAway: () -> Void
  ) async throws -> Events {
    if let id, !(1...4096 ~= id.utf8.count && id.utf8.allSatisfy { 0x21...0x7E ~= $0 }) {
      throw Problem.invalid(
        "invalid_event_id", "\(id.quoted) is no event's ID. Give one that the feed has shown.")
    }
    let types = names.isEmpty ? nil : names.map(\.rawValue).sorted().joined(separator: ",")
    return try await Events(
      ReconnectingFeed(
        api: api, request: .get("events").with("types", types).with("session", session), since: id,
        patience: patience, ifAway: ifAway))
  }

  /// Where the dashboard is now, and the token that opens it.
  package func dashboard() throws -> (url: String, token: String?) {
    let address = try api.locator.address()
    return ("\(address)/", address.token)
  }

  /// Whether it looks in a data folder that no gateway has ever used.
  package var hasNeverRun: Bool {
    api.locator.dataFolder.map { !FileManager.default.fileExists(atPath: "\($0)/earshot.db") }
      ?? false
  }

  /// Whether it names an app, or was given an app's token.
  package var actsAsApp: Bool { api.actsAsApp }

  /// Whether the gateway was found on this computer, so that a path means the same to it.
  package var isLocal: Bool { api.locator.dataFolder != nil }
}
