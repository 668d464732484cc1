import FoundationEssentials

/// Peers that have agreed to exchange messages, files and streams.
public struct Session: Codable, Hashable, Sendable, Identifiable {
  public enum Kind: String, Codable, Sendable, CaseIterable {
    /// Two peers. It never grows, and ends for both when either leaves.
    case pair
    /// Up to `Limits.groupMembers` peers. Any member may invite, unless it has a `host`.
    case group
  }

  public enum State: String, Codable, Sendable, CaseIterable {
    case open, ended
  }

  public enum EndReason: String, Codable, Sendable, CaseIterable {
    /// `endedBy` chose to leave.
    case left
    /// `endedBy` no longer has the session: it was erased, its data folder was restored, or
    /// it had no place in the group.
    case lost
  }

  /// Another peer in the session.
  public struct Member: Codable, Hashable, Sendable, Identifiable {
    public var id: PeerID
    public var name: DisplayName
    public var state: Peer.State
    public var route: Route?
    /// Whether this gateway has blocked it, and so leaves it out of what goes to all members.
    public var blocked: Bool
    /// The members through whom it is reached, the nearest first. If there are any, `route` is `relay`.
    public var via: [PeerID] = []
    /// The other members that it says it has a direct link with.
    public var neighbours: [PeerID] = []

    package init(
      id: PeerID, name: DisplayName, state: Peer.State, route: Route? = nil, blocked: Bool = false
    ) {
      self.id = id
      self.name = name
      self.state = state
      self.route = route
      self.blocked = blocked
    }

    public init(from decoder: any Decoder) throws {
      let fields = try decoder.container(keyedBy: CodingKeys.self)
      id = try fields.decode(PeerID.self, forKey: .id)
      name = try fields.decode(DisplayName.self, forKey: .name)
      state = try fields.decode(Peer.State.self, forKey: .state)
      route = try fields.decodeIfPresent(Route.self, forKey: .route)
      // Gateways up to 0.2.0 send none of the rest.
      blocked = try fields.decodeIfPresent(Bool.self, forKey: .blocked) ?? false
      via = try fields.decodeIfPresent([PeerID].self, forKey: .via) ?? []
      neighbours = try fields.decodeIfPresent([PeerID].self, forKey: .neighbours) ?? []
    }
  }

  public var id: SessionID
  public var kind: Kind
  public var name: DisplayName?
  public var state: State
  public var endedBy: PeerID?
  public var endedAt: Date?
  public var endReason: EndReason?
  public var createdAt: Date
  /// The others. An ended session keeps those it had last.
  public var members: [Member]
  /// The app that it belongs to; nil for the owner's.
  public var app: AppName?
  /// The member who alone admits and removes, and with whose leaving the group ends. It may be this
  /// gateway. Nil unless the group is hosted, as are `joining` and `talk`.
  public var host: PeerID?
  public var joining: Joining?
  public var talk: Talk?
  /// Nil from a gateway that shares none.
  public var history: History? = .own
  /// Whether it ended because the host removed this gateway. Nil from one that knows no hosts.
  public var removed: Bool? = false
  /// This gateway deletes history that is older. Nil keeps all.
  public var keepSeconds: Int?
  /// It grows each time that messages or transfers are deleted here, so that a copy of them can be
  /// read again. Nil from a gateway that deletes none.
  public var historyRevision: Int64?

  package init(
    id: SessionID, kind: Kind, name: DisplayName? = nil, state: State, endedBy: PeerID? = nil,
    endedAt: Date? = nil, endReason: EndReason? = nil, createdAt: Date, members: [Member]
  ) {
    self.id = id
    self.kind = kind
    self.name = name
    self.state = state
    self.endedBy = endedBy
    self.endedAt = endedAt
    self.endReason = endReason
    self.createdAt = createdAt
    self.members = members
  }
}
