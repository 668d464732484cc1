import FoundationEssentials

/// The body of `PATCH /self`. What is nil stays as it is.
public struct SettingsChange: Codable, Hashable, Sendable {
  public var name: DisplayName?
  public var info: DiscoveryInfo?
  public var advertising: Bool?
  public var browsing: Bool?
  public var accept: AcceptPolicy?
  /// A relay link, or `.some(nil)` to do without a relay.
  public var relay: String??
  /// Whether the bridge to LocalSend is on.
  public var localsend: Bool?
  /// A PIN, or `.some(nil)` to demand none.
  public var localsendPin: PIN??
  public var forwarding: Bool?
  /// Bytes a second, or `.some(nil)` for no limit.
  public var sendLimit: Int64??

  public init(
    name: DisplayName? = nil, info: DiscoveryInfo? = nil, advertising: Bool? = nil,
    browsing: Bool? = nil, accept: AcceptPolicy? = nil, relay: String?? = nil
  ) {
    self.name = name
    self.info = info
    self.advertising = advertising
    self.browsing = browsing
    self.accept = accept
    self.relay = relay
  }

  public init(from decoder: any Decoder) throws {
    let fields = try decoder.container(keyedBy: CodingKeys.self)
    name = try fields.decodeIfPresent(String.self, forKey: .name).map(DisplayName.init(typed:))
    info = try fields.decodeIfPresent(DiscoveryInfo.self, forKey: .info)
    advertising = try fields.decodeIfPresent(Bool.self, forKey: .advertising)
    browsing = try fields.decodeIfPresent(Bool.self, forKey: .browsing)
    accept = try fields.decodeIfPresent(AcceptPolicy.self, forKey: .accept)
    if fields.contains(.relay) { relay = .some(try fields.decode(String?.self, forKey: .relay)) }
    localsend = try fields.decodeIfPresent(Bool.self, forKey: .localsend)
    forwarding = try fields.decodeIfPresent(Bool.self, forKey: .forwarding)
    if fields.contains(.sendLimit) {
      sendLimit = .some(try fields.decode(Int64?.self, forKey: .sendLimit))
    }
    if fields.contains(.localsendPin) {
      localsendPin = .some(try fields.decode(PIN?.self, forKey: .localsendPin))
    }
  }
}

/// The body of `PATCH /peers/{peer}`. What is nil stays as it is.
public struct PeerChange: Codable, Hashable, Sendable {
  public var trusted: Bool?
  public var blocked: Bool?

  public init(trusted: Bool? = nil, blocked: Bool? = nil) {
    self.trusted = trusted
    self.blocked = blocked
  }
}

/// The body of `POST /invitations`.
public struct NewInvitation: Codable, Hashable, Sendable {
  /// An ID, a unique prefix of one, or a unique display name.
  public var peer: String
  /// The group to invite into; nil invites into a pair.
  public var session: String?
  public var context: String?
  public var contextData: Data?
  /// In seconds; 30 if nil.
  public var timeout: Double?

  public init(
    peer: String, session: String? = nil, context: String? = nil, contextData: Data? = nil,
    timeout: Double? = nil
  ) {
    self.peer = peer
    self.session = session
    self.context = context
    self.contextData = contextData
    self.timeout = timeout
  }
}

/// The body of `POST /invitations/{id}/accept`, which may be left out.
public struct Acceptance: Codable, Hashable, Sendable {
  /// Those of an offer's `names` that are wanted; nil for all.
  public var only: [String]?

  public init(only: [String]? = nil) { self.only = only }
}

/// The body of `POST /invitations/{id}/decline`, which may be left out.
public struct Decline: Codable, Hashable, Sendable {
  /// For the inviter to read.
  public var reason: String?

  public init(reason: String? = nil) { self.reason = reason }
}

/// The body of `POST /sessions/{id}/messages`: either `text` or `data`.
public struct NewMessage: Codable, Hashable, Sendable {
  public var text: String?
  public var data: Data?
  /// The recipients; nil means every other member.
  public var to: [String]?
  /// Reliable if nil.
  public var mode: Message.Mode?
  /// For a LocalSend device that demands one.
  public var pin: PIN?
  /// In seconds. A message that is not delivered by then fails, and never arrives later.
  public var ttl: Double?
  /// False keeps a reliable message off both disks.
  public var store: Bool?

  public init(
    text: String? = nil, data: Data? = nil, to: [String]? = nil, mode: Message.Mode? = nil
  ) {
    self.text = text
    self.data = data
    self.to = to
    self.mode = mode
  }
}
