import FoundationEssentials

/// Another gateway, as this one knows it.
public struct Peer: Codable, Hashable, Sendable, Identifiable {
  public enum State: String, Codable, Sendable, CaseIterable {
    case notConnected
    /// An invitation to or from it is pending.
    case connecting
    /// It shares an open session, and its link is up.
    case connected
  }

  public var id: PeerID
  public var name: DisplayName
  public var info: DiscoveryInfo
  /// Whether it is in sight now: by mDNS, through the relay, or at an address given by hand.
  public var found: Bool
  public var state: State
  public var route: Route?
  public var trusted: Bool
  public var blocked: Bool
  /// The round-trip time of its link, while there is one.
  public var rttMs: Double?
  public var lastSeen: Date?
  /// Why the latest attempt to link with it failed, until one succeeds.
  public var error: Failure?

  package init(
    id: PeerID, name: DisplayName, info: DiscoveryInfo, found: Bool, state: State,
    route: Route? = nil, trusted: Bool, blocked: Bool, rttMs: Double? = nil, lastSeen: Date? = nil,
    error: Failure? = nil
  ) {
    self.id = id
    self.name = name
    self.info = info
    self.found = found
    self.state = state
    self.route = route
    self.trusted = trusted
    self.blocked = blocked
    self.rttMs = rttMs
    self.lastSeen = lastSeen
    self.error = error
  }
}

/// The path that a link takes.
public enum Route: String, Codable, Sendable, CaseIterable {
  case direct, relay
}

/// Which end this gateway is.
public enum Direction: String, Codable, Sendable, CaseIterable {
  case incoming, outgoing
}
