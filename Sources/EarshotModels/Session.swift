import FoundationEssentials

/// Peers that have agreed to exchange messages, files and streams.
public struct Session: Codable, Hashable, Sendable, Identifiable {
  public enum Kind: String, Codable, Sendable, CaseIterable {
    /// Two peers. It never grows, and ends for both when either leaves.
    case pair
    /// A full mesh into which any member may invite.
    case group
  }

  public enum State: String, Codable, Sendable, CaseIterable {
    case open, ended
  }

  public enum EndReason: String, Codable, Sendable, CaseIterable {
    /// `endedBy` chose to leave.
    case left
    /// `endedBy` no longer has the session: it was erased, or its data folder was restored.
    case lost
  }

  /// Another peer in the session.
  public struct Member: Codable, Hashable, Sendable, Identifiable {
    public var id: PeerID
    public var name: DisplayName
    public var state: Peer.State
    public var route: Route?

    package init(id: PeerID, name: DisplayName, state: Peer.State, route: Route? = nil) {
      self.id = id
      self.name = name
      self.state = state
      self.route = route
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
