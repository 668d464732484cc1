/// This gateway and its settings.
public struct SelfInfo: Codable, Hashable, Sendable, Identifiable {
  public var id: PeerID
  public var name: DisplayName
  public var service: ServiceType
  public var info: DiscoveryInfo
  public var advertising: Bool
  public var browsing: Bool
  public var accept: AcceptPolicy
  /// The TCP and UDP port for peers.
  public var port: Int
  public var version: String
  public var relay: RelayStatus?
  /// The folder in which received files land. Empty for an app.
  public var downloads: String
  /// The settings that a command-line option fixes, so that they cannot be changed here.
  public var locked: [String]
  /// Whether the bridge to LocalSend is on. Nil from a gateway that has none.
  public var localsend: Bool?
  /// What LocalSend devices must give to send here.
  public var localsendPin: PIN?
  /// The bridge's TCP port, while it is on.
  public var localsendPort: Int?
  /// Whether it carries traffic between fellow members. Nil from a gateway that cannot.
  public var forwarding: Bool?
  /// Bytes a second for all the files and streams that it sends or forwards. Nil for no limit.
  public var sendLimit: Int64?

  package init(
    id: PeerID, name: DisplayName, service: ServiceType, info: DiscoveryInfo, advertising: Bool,
    browsing: Bool, accept: AcceptPolicy, port: Int, version: String, relay: RelayStatus? = nil,
    downloads: String, locked: [String]
  ) {
    self.id = id
    self.name = name
    self.service = service
    self.info = info
    self.advertising = advertising
    self.browsing = browsing
    self.accept = accept
    self.port = port
    self.version = version
    self.relay = relay
    self.downloads = downloads
    self.locked = locked
  }
}

/// What becomes of incoming invitations. Those from trusted peers are always accepted.
public enum AcceptPolicy: String, Codable, Sendable, CaseIterable {
  /// Ask about everyone else.
  case ask
  /// Decline everyone else.
  case trusted
  /// Accept everyone who is not blocked.
  case all
}

/// The state of the gateway's connection to its relay.
public struct RelayStatus: Codable, Hashable, Sendable {
  public enum State: String, Codable, Sendable, CaseIterable {
    case connecting, connected, failed
  }

  /// The link to share, secret included.
  public var link: String
  public var state: State
  /// How many other gateways are in the room.
  public var peers: Int
  public var error: Failure?

  package init(link: String, state: State, peers: Int, error: Failure? = nil) {
    self.link = link
    self.state = state
    self.peers = peers
    self.error = error
  }
}

/// The release that this code belongs to.
public let earshotVersion = "0.3.0"
