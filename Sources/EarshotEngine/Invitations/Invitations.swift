import EarshotDomain
import EarshotModels
import EarshotRuntime
import FoundationEssentials

/// What callers can do with invitations. The peer's driver carries each step out.
@Network
package struct Invitations {
  private static let outgoingLimit = 1000
  /// Longer than any driver waits for an inviter to confirm an acceptance.
  private static let confirmationTimeout = Duration.seconds(11)

  let context: EngineContext
  let policy: InvitationPolicy
  let peers: Peers
  let drivers: Drivers
  private var registry: InvitationRegistry { policy.invitations }
  private var sessions: SessionRegistry { policy.sessions }

  /// `isNew` is false if a pair with the peer is open already.
  package func invite(_ request: NewInvitation, for app: AppName? = nil) throws(Failure) -> (
    invitation: Invitation, isNew: Bool
  ) {
    let timeout = try request.checkedTimeout()
    if let app { _ = try policy.apps.record(app) }
    let peer = try peers.get(request.peer, for: app).id
    guard !policy.peers.isBlocked(peer) else {
      throw Failure("peer_blocked", "This gateway has blocked that peer. Unblock it first.")
    }
    try checkOutgoingLimit(of: app)
    if let text = request.session, try sessions.record(text).app != app {
      throw .unknown("session", text)
    }
    let group = try request.session.map(sessions.openRecord)
    try request.checkContextSize()
    if let group {
      guard group.hosting == nil || sessions.isHost(of: group.id) else { throw .hostOnly("invite") }
      try policy.checkRoom(for: peer, in: group)
      try drivers.requireGateway(peer, for: "groups")
      try drivers.primary.checkRoom(in: group.id)
    }
    try drivers.secondary(for: peer)?.openPair(with: peer)
    let pair = group == nil ? sessions.pair(with: peer, of: app) : nil
    let now = context.runtime.date
    var invitation = Invitation(
      id: context.runtime.randomID(), direction: .outgoing, peer: peer,
      session: group?.id ?? pair ?? drivers.primary.makePairID(for: app),
      kind: group == nil ? .pair : .group, members: group.map(members) ?? [],
      context: request.context, contextData: request.contextData, createdAt: now,
      expiresAt: now + timeout, state: pair == nil ? .pending : .accepted)
    invitation.app = app
    if let group { invitation.describe(sessions.session(group)) }
    if pair != nil { invitation.dropUndeliveredContext() }
    registry.add(invitation)
    if pair == nil { drivers.primary.send(invitation, timeout: timeout) }
    return (invitation, pair == nil)
  }

  /// Sends the group's host a request to join, unless one is pending.
  func ask(toJoin group: NearbyGroup, _ request: NewInvitation, for app: AppName?) throws(Failure)
    -> (invitation: Invitation, isNew: Bool)
  {
    let timeout = try request.checkedTimeout()
    try request.checkContextSize()
    let earlier = registry.pending(of: app).first { $0.session == group.id && $0.request == true }
    if let earlier { return (earlier, false) }
    try checkOutgoingLimit(of: app)
    let now = context.runtime.date
    var invitation = Invitation(
      id: context.runtime.randomID(), direction: .outgoing, peer: group.host, session: group.id,
      sessionName: group.name, kind: .group, members: [], context: request.context,
      contextData: request.contextData, createdAt: now, expiresAt: now + timeout, state: .pending)
    (invitation.app, invitation.request, invitation.host) = (app, true, group.host)
    (invitation.talk, invitation.history) = (group.talk, group.history)
    registry.add(invitation)
    drivers.primary.send(invitation, timeout: timeout)
    return (invitation, true)
  }

  package func list(_ page: PageRequest, state: Invitation.State?, for app: AppName? = nil)
    throws(Failure) -> Page<Invitation>
  {
    try page.page(of: registry.history.all(of: app)) { state == nil || $0.state == state }
  }

  package func get(_ text: String, waiting limit: Duration = .zero) async throws(Failure)
    -> Invitation
  {
    let invitation = try find(text)
    if invitation.state == .pending {
      await registry.settled.wait(for: invitation.id, atMost: limit)
    }
    return registry.history[invitation.id] ?? invitation
  }

  /// Returns once the inviter has confirmed, so that the session can be used at once.
  /// `only` picks some of an offer's names.
  package func accept(_ text: String, only: [String]? = nil) async throws(Failure) -> Invitation {
    let found = try find(text)
    if found.direction == .incoming, found.state == .accepted { return found }
    let id = try pending(text, .incoming).id
    if let only {
      let chosen = try found.checkedSelection(only)
      drivers.secondary(for: found.peer)?.pairs.accept(id, only: chosen)
    } else {
      drivers[found.peer].accept(id)
    }
    let invitation = try await get(text, waiting: Self.confirmationTimeout)
    switch invitation.state {
    case .accepted: _ = try await sessions.saved(invitation.session)
    case .pending: break
    default: throw .notPending(invitation)
    }
    return invitation
  }

  package func decline(_ text: String, reason: String? = nil) throws(Failure) -> Invitation {
    let invitation = try pending(text, .incoming)
    if let size = reason?.utf8.count, size > Limits.declineReasonBytes {
      throw .tooLarge(
        "reason_too_large",
        "The reason takes \(size) bytes, and the limit is \(Limits.declineReasonBytes).")
    }
    guard !registry.answered.contains(invitation.id) else {
      throw Failure(
        "invitation_answered", "The invitation has been accepted. Leave the session instead.")
    }
    end(invitation, as: .declined(reason: reason?.isEmpty == false ? reason : nil))
    return try find(text)
  }

  /// Declines, and blocks the inviter.
  package func block(_ text: String) async throws(Failure) -> Invitation {
    _ = try await peers.change(
      try pending(text, .incoming).peer.rawValue, PeerChange(blocked: true))
    return try find(text)
  }

  package func cancel(_ text: String) throws(Failure) -> Invitation {
    end(try pending(text, .outgoing), as: .cancelled)
    return try find(text)
  }

  // MARK: For the rest of the engine

  /// The `accept` setting and trust take effect here, for every driver. A request to join goes by
  /// the group's `joining` instead, and is accepted by the primary driver.
  func autoAcceptIfAllowed(_ invitation: Invitation) {
    if invitation.request != true, policy.autoAccepts(invitation.peer, for: invitation.app) {
      drivers[invitation.peer].accept(invitation.id)
    }
  }

  func endAll(with peer: PeerID) {
    registry.pending.filter { $0.peer == peer }.forEach(withdraw)
  }

  func forgetAll(of app: AppName) {
    registry.pending(of: app).forEach(withdraw)
    registry.forgetAll(of: app)
  }

  private func withdraw(_ invitation: Invitation) {
    end(invitation, as: invitation.direction == .incoming ? .declined() : .cancelled)
  }

  func clearTexts(in session: SessionID) { registry.clearTexts(in: session) }

  func isPending(into session: SessionID, for app: AppName?) -> Bool {
    registry.pending(of: app).contains { $0.session == session }
  }

  func stop() { for invitation in registry.pending { end(invitation, as: .failed(.shutDown)) } }

  private func end(_ invitation: Invitation, as ending: InvitationEnding) {
    drivers[invitation.peer].end(invitation.id, as: ending)
  }

  private func checkOutgoingLimit(of app: AppName?) throws(Failure) {
    guard registry.pending(of: app).count(where: { $0.direction == .outgoing }) < Self.outgoingLimit
    else {
      throw .tooMany(
        "too_many_invitations", "Too many invitations are pending. Cancel some, or wait.")
    }
  }

  private func members(of group: SessionRecord) -> [Invitation.Member] {
    drivers.primary.members(of: group.id).map {
      .init(
        id: $0, name: $0 == context.me ? policy.settings.current.name : policy.peers.name(of: $0))
    }
  }

  private func find(_ text: String) throws(Failure) -> Invitation {
    guard let invitation = registry.history[text: text] else { throw .unknown("invitation", text) }
    return invitation
  }

  private func pending(_ text: String, _ direction: Direction) throws(Failure) -> Invitation {
    let invitation = try find(text)
    guard invitation.direction == direction else { throw .wrongDirection(of: invitation) }
    guard invitation.state == .pending else { throw .notPending(invitation) }
    return invitation
  }
}
