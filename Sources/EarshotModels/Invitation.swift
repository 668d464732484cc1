import FoundationEssentials

/// An invitation into a session, or a request to join a hosted group, in either direction.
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

  /// Files that a device asks to send.
  public struct Offer: Codable, Hashable, Sendable {
    /// How many there are, those in folders included.
    public var files: Int
    /// Of all of them, in bytes.
    public var size: Int64
    /// The files and folders at the top, each of which becomes a transfer. Once the invitation has
    /// settled, only the first 20.
    public var names: [String]

    package init(files: Int, size: Int64, names: [String]) {
      self.files = files
      self.size = size
      self.names = names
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
  /// Accepting takes this offer alone: the device's next one is a new invitation.
  public var offer: Offer?
  /// The link through which a guest asks.
  public var guestLink: GuestLinkID?
  /// The app that it belongs to; nil for the owner's.
  public var app: AppName?
  /// Why it was declined, if the invitee has said.
  public var reason: String?
  /// Whether its sender asks to join a group that its receiver hosts. Nil from a gateway that knows
  /// no hosts.
  public var request: Bool? = false
  /// These three are the group's, as in `Session`.
  public var host: PeerID?
  public var talk: Session.Talk?
  public var history: Session.History? = .own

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
