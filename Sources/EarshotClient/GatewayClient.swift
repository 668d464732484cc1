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
/// A call throws a `Problem` if the gateway refuses it, a `Failure` if the gateway cannot be reached,
/// and a `CancellationError` if its task is cancelled. Any number of tasks may share one client.
public struct GatewayClient: Sendable {
  let api: API

  /// The gateway that the `earshot` command would drive: the one at `EARSHOT_URL`, or else the one
  /// of `EARSHOT_DATA_DIR` or of the standard data folder. `EARSHOT_TOKEN` gives its token.
  public init() throws {
    let variables = ProcessInfo.processInfo.environment.filter { !$0.value.isEmpty }
    let token = variables["EARSHOT_TOKEN"]
    if let url = variables["EARSHOT_URL"] {
      try self.init(url: url, token: token)
    } else {
      self.init(dataFolder: variables["EARSHOT_DATA_DIR"] ?? standardDataFolder, token: token)
    }
  }

  /// The gateway on this computer that keeps its data in that folder.
  ///
  /// Its address and token are looked up for each call, so it may start later, or restart on another
  /// port. `token` is for a gateway that was given one in place of the folder's.
  public init(dataFolder: String, token: String? = nil) {
    api = API(.dataFolder(dataFolder, token: token))
  }

  /// The gateway at a URL such as `http://desk:7470`. A dashboard link will do, and brings its token.
  public init(url: String, token: String? = nil) throws {
    api = API(.fixed(try Address(url, token: token)))
  }

  public var peers: Peers { Peers(api: api) }
  public var invitations: Invitations { Invitations(api: api) }
  public var sessions: Sessions { Sessions(api: api) }
  public var messages: Messages { Messages(api: api) }
  public var transfers: Transfers { Transfers(api: api) }
  public var streams: Streams { Streams(api: api) }

  /// Who this gateway is, and its settings.
  public func settings() async throws -> SelfInfo { try await api.answer(to: .get("self")) }

  /// Changes and saves settings.
  @discardableResult
  public func change(_ change: SettingsChange) async throws -> SelfInfo {
    try await api.answer(to: .patch("self").with(json: change))
  }

  /// What works, what does not, and what to do about it.
  public func diagnostics() async throws -> Diagnostics {
    try await api.answer(to: .get("diagnostics"))
  }

  /// What happens from now on: all of it, or only the events with those names or in that session.
  ///
  /// It returns once the feed is live. So call it first and read lists or act second, and nothing
  /// falls in between.
  public func events(_ names: Set<Event.Name> = [], in session: SessionID? = nil) async throws
    -> Events
  {
    let types = names.isEmpty ? nil : names.map(\.rawValue).sorted().joined(separator: ",")
    return try await Events(
      api: api, call: .get("events").with("types", types).with("session", session))
  }

  /// Where the dashboard is now, and the token that opens it.
  package func dashboard() throws -> (url: String, token: String?) {
    let address = try api.location.address()
    return ("\(address)/", address.token)
  }

  /// Whether the gateway was found on this computer, so that a path means the same to it.
  package var isLocal: Bool { api.location.dataFolder != nil }
}
