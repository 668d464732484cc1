import FoundationEssentials

/// A request to join a session, in either direction.
public struct Invitation: Codable, Hashable, Sendable, Identifiable {
  public enum State: String, Codable, Sendable, CaseIterable {
    case pending, accepted, declined, expired, cancelled, failed
  }

  /// Someone whom the invitee would meet.
  public struct Member: Codable, Hashable, Sendable, Identifiable {
    public var id: PeerID
    public var name: DisplayName

    package init(id: PeerID, name: DisplayName) {
      self.id = id
      self.name = name
    }
  }

  public var id: InvitationID
  public var direction: Direction
  public var peer: PeerID
  public var session: SessionID
  /// What the group is called.
  public var sessionName: DisplayName?
  public var kind: Session.Kind
  /// Who is in the group already; empty for a pair.
  public var members: [Member]
  public var context: String?
  public var contextData: Data?
  /// Six digits that both people see. They differ if someone sits in the middle.
  public var code: String?
  public var createdAt: Date
  public var expiresAt: Date
  public var state: State
  public var error: Failure?

  package init(
    id: InvitationID, direction: Direction, peer: PeerID, session: SessionID,
    sessionName: DisplayName? = nil, kind: Session.Kind, members: [Member], context: String? = nil,
    contextData: Data? = nil, code: String? = nil, createdAt: Date, expiresAt: Date, state: State,
    error: Failure? = nil
  ) {
    self.id = id
    self.direction = direction
    self.peer = peer
    self.session = session
    self.sessionName = sessionName
    self.kind = kind
    self.members = members
    self.context = context
    self.contextData = contextData
    self.code = code
    self.createdAt = createdAt
    self.expiresAt = expiresAt
    self.state = state
    self.error = error
  }
}
