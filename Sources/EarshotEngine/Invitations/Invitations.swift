import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import FoundationEssentials

/// Invitations in both directions. `InvitationBook` decides; this sends and shows what it has decided.
@Network
package final class Invitations {
  private static let outgoingLimit = 1000

  private let settings: Settings
  private let peers: Peers
  private let sessions: Sessions
  private let links: Links
  private let emit: (Event) -> Void
  private let policy: InvitationPolicy
  private let alarm = Alarm()
  private let settled = Waiters<InvitationID>()
  private var book: InvitationBook
  private var history = History<Invitation> { $0.state != .pending }
  /// The rosters of pairs that have been offered, and exist only once they are accepted.
  private var newPairs: [InvitationID: Roster] = [:]
  private var negotiating: Set<PeerID> = []

  init(
    identity: Identity, settings: Settings, peers: Peers, sessions: Sessions, links: Links,
    emit: @escaping (Event) -> Void
  ) {
    self.settings = settings
    self.peers = peers
    self.sessions = sessions
    self.links = links
    self.emit = emit
    policy = InvitationPolicy(settings: settings, peers: peers, sessions: sessions)
    book = InvitationBook(crypto: identity, random: randomBytes)

    links.onEvent { [unowned self] in handle($1, of: $0) }
    links.on(InvitationFrame.self) { [unowned self] peer, frame in
      let isInvitedBack = book.pending.values.contains {
        $0.peer == peer && $0.direction == .outgoing
      }
      let standing = { [self] (offer: Offer) -> InvitationBook.Standing in
        // An answer names only the ID, so a second offer under it could get what the first was given.
        guard history[frame.id] == nil else { return .refused(.failed(.codeMismatch)) }
        return policy.standing(of: peer, offering: offer, isInvitedBack: isInvitedBack)
      }
      decide { $0.receive(frame, from: peer, standing: standing, now: .now) }
    }
    sessions.acceptedInvitation = { [unowned self] in book.accepted(into: $0) }
    sessions.onJoin { [unowned self] id, kind, joined in
      decide { $0.joined(id, kind: kind, peers: joined) }
    }
    peers.onBlock { [unowned self] peer in
      end(where: { $0.peer == peer }) { $0.direction == .incoming ? .declined : .cancelled }
    }
  }

  // MARK: For callers of the API

  /// It is not new if a pair with the peer is open already.
  package func invite(_ request: NewInvitation) throws(Problem) -> (
    invitation: Invitation, isNew: Bool
  ) {
    let timeout = try request.checkedTimeout()
    let peer = try peers.get(request.peer).id
    guard !peers.isBlocked(peer) else {
      throw .conflict("peer_blocked", "This gateway has blocked that peer. Unblock it first.")
    }
    guard book.pending.values.count(where: { $0.direction == .outgoing }) < Self.outgoingLimit
    else {
      throw .tooMany(
        "too_many_invitations", "Too many invitations are pending. Cancel some, or wait.")
    }
    let id = InvitationID.random()
    let (offer, roster) = try policy.offer(for: request, to: peer, beside: book.pending.values)
    var invitation = Invitation(
      id: id, direction: .outgoing, peer: peer, offer: offer, timeout: timeout)
    if offer.kind == .pair, let pair = sessions.book.pair(with: peer) {
      (invitation.session, invitation.state) = (pair, .accepted)
      history.record(invitation)
      return (invitation, false)
    }
    if offer.kind == .pair { newPairs[id] = roster }
    history.record(invitation)
    emit(.invitationSent(invitation))
    decide { $0.invite(peer, to: offer, id: id, timeout: timeout, now: .now) }
    links.retry(peer)
    return (invitation, true)
  }

  package func list(_ page: PageRequest, state: Invitation.State?) throws(Problem) -> Page<
    Invitation
  > {
    try page.page(of: history.all) { state == nil || $0.state == state }
  }

  package func get(_ text: String, waiting limit: Duration = .zero) async throws(Problem)
    -> Invitation
  {
    let invitation = try find(text)
    if invitation.state == .pending { await settled.wait(for: invitation.id, atMost: limit) }
    return history[invitation.id] ?? invitation
  }

  /// Returns once the inviter has confirmed, so that the session can be used at once.
  package func accept(_ text: String) async throws(Problem) -> Invitation {
    if try find(text).direction == .incoming, try find(text).state == .accepted {
      return try find(text)
    }
    consent(to: try negotiation(text, .incoming))
    let invitation = try await get(text, waiting: InvitationBook.answerLimit + .seconds(1))
    switch invitation.state {
    case .accepted: _ = try await sessions.saved(invitation.session)
    case .pending: break
    default: throw .notPending(invitation)
    }
    return invitation
  }

  package func decline(_ text: String) throws(Problem) -> Invitation {
    let negotiation = try negotiation(text, .incoming)
    guard !negotiation.isAnswered else {
      throw .conflict(
        "invitation_answered", "The invitation has been accepted. Leave the session instead.")
    }
    decide { $0.end(negotiation.id, as: .declined, now: .now) }
    return try find(text)
  }

  /// Declines, and blocks the inviter.
  package func block(_ text: String) async throws(Problem) -> Invitation {
    _ = try await peers.change(
      try negotiation(text, .incoming).peer.rawValue, PeerChange(blocked: true))
    return try find(text)
  }

  package func cancel(_ text: String) throws(Problem) -> Invitation {
    let id = try negotiation(text, .outgoing).id
    decide { $0.end(id, as: .cancelled, now: .now) }
    return try find(text)
  }

  // MARK: For the rest of the engine

  var checks: [Diagnostics.Check] { book.abandoned.checks }

  func isNegotiatingPair(with peer: PeerID) -> Bool {
    book.pending.values.contains { $0.peer == peer && $0.offer.kind == .pair }
  }

  func stop() { end(where: { _ in true }, as: { _ in .failed(.shutDown) }) }

  // MARK: Checking requests

  private func find(_ text: String) throws(Problem) -> Invitation {
    guard let invitation = history[text: text] else { throw .unknown("invitation", text) }
    return invitation
  }

  private func negotiation(_ text: String, _ direction: Direction) throws(Problem) -> Negotiation {
    let invitation = try find(text)
    guard invitation.direction == direction else { throw .wrongEnd(of: invitation) }
    guard let negotiation = book.pending[invitation.id] else { throw .notPending(invitation) }
    return negotiation
  }

  // MARK: Carrying out

  private func consent(to negotiation: Negotiation) {
    guard book.pending[negotiation.id]?.isAnswered == false else { return }
    let admission = sessions.book.apply(to: negotiation.offer, as: settings.current.name)
    decide { $0.accept(negotiation.id, with: admission, now: .now) }
  }

  private func handle(_ event: LinkEvent, of peer: PeerID) {
    switch event {
    case .up:
      guard let secret = links.secret(sharedWith: peer, label: CodeExchange.secretLabel) else {
        return
      }
      decide { $0.linkUp(peer, secret: secret, now: .now) }
    case .down(let cause):
      decide { $0.unreachable(peer, cause: cause, isFinal: false, now: .now) }
    case .failed(let cause, let isRefusal):
      decide { $0.unreachable(peer, cause: cause, isFinal: isRefusal, now: .now) }
    default:
      break
    }
  }

  private func end(where matches: (Negotiation) -> Bool, as ending: (Negotiation) -> Ending) {
    for negotiation in book.pending.values.filter(matches) {
      decide { $0.end(negotiation.id, as: ending(negotiation), now: .now) }
    }
  }

  /// Changes the book, and carries out what follows from that.
  private func decide(_ change: (inout InvitationBook) -> Void) {
    change(&book)
    while let effect = book.effects.popFirst() { carryOut(effect) }

    let former = negotiating
    negotiating = Set(book.pending.values.map(\.peer))
    links.keep(negotiating, for: .invitation)
    for peer in negotiating.symmetricDifference(former) {
      peers.setInvited(negotiating.contains(peer), peer)
    }
    guard let deadline = book.nextDeadline else { return alarm.cancel() }
    alarm.set(at: deadline) { [weak self] in self?.decide { $0.tick(now: .now) } }
  }

  private func carryOut(_ effect: InvitationBook.Effect) {
    switch effect {
    case .send(let frame, let peer):
      links.send(frame, to: peer)
    case .arrived(let negotiation):
      var invitation = Invitation(
        id: negotiation.id, direction: .incoming, peer: negotiation.peer, offer: negotiation.offer,
        timeout: negotiation.deadline - .now)
      invitation.code = negotiation.code
      history.record(invitation)
      emit(.invitationReceived(invitation))
      if policy.acceptsUnasked(negotiation.peer) { consent(to: negotiation) }
    case .gotCode(let negotiation):
      update(negotiation.id) { $0.code = negotiation.code }
    case .crossed(let negotiation):
      consent(to: negotiation)
    case .admit(let negotiation, let admission):
      let isAdmitted = sessions.decide {
        $0.admit(
          admission, of: negotiation.peer, to: negotiation.offer.session,
          newPair: newPairs[negotiation.id])
      }
      if !isAdmitted { decide { $0.end(negotiation.id, as: .failed(.notAdmissible), now: .now) } }
    case .accepted(let negotiation, let session):
      peers.setDeclined(false, negotiation.peer)
      update(negotiation.id) { ($0.session, $0.state) = (session, .accepted) }
    case .ended(let negotiation, let ending):
      if ending == .declined, negotiation.direction == .outgoing {
        peers.setDeclined(true, negotiation.peer)
      }
      update(negotiation.id) { $0.end(as: ending) }
    }
  }

  private func update(_ id: InvitationID, _ change: (inout Invitation) -> Void) {
    guard var invitation = history[id] else { return }
    change(&invitation)
    history.record(invitation)
    emit(.invitationUpdated(invitation))
    guard invitation.state != .pending else { return }
    newPairs[id] = nil
    settled.wake(id)
  }
}
