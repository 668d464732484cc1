import EarshotModels

/// The pending invitations of one gateway.
///
/// The inviter alone decides whether an acceptance came in time, so one that crosses a cancel or an
/// expiry leaves both sides agreed. When two peers invite each other into a pair, the invitation of
/// the lower ID is the one that is accepted.
package struct InvitationBook: Sendable {
  package enum Effect: Sendable {
    case send(InvitationFrame, to: PeerID)
    /// An incoming invitation is ready to be shown.
    case arrived(Negotiation)
    case gotCode(Negotiation)
    /// Both have invited each other, which is consent: answer with `accept`.
    case crossed(Negotiation)
    /// The invitee has accepted: answer with `joined` or `end`.
    case admit(Negotiation, Admission)
    case accepted(Negotiation, into: SessionID)
    case ended(Negotiation, Ending)
  }

  /// How the gateway stands towards the sender of a new invitation.
  package enum Standing: Equatable, Sendable {
    case stranger
    /// No code will be compared, so abandoned exchanges need not hold it back.
    case welcome
    case alreadyIn
    case refused(Ending)
  }

  package static let absenceLimit = Duration.seconds(3)
  package static let answerLimit = Duration.seconds(10)

  package private(set) var pending: [InvitationID: Negotiation] = [:]
  package private(set) var abandoned = AbandonedExchanges()
  package var effects = Queue<Effect>()

  private let me: PeerID
  private let crypto: any Cryptography
  private let random: @Sendable (Int) -> [UInt8]
  /// The code secret of the present link to each peer.
  private var secrets: [PeerID: [UInt8]] = [:]
  /// How recent invitations ended, to tell a peer that missed it. Nil if they were accepted.
  private var past: [(id: InvitationID, ending: Ending?)] = []

  package init(crypto: any Cryptography, random: @escaping @Sendable (Int) -> [UInt8]) {
    me = crypto.peerID(of: crypto.publicKey)
    self.crypto = crypto
    self.random = random
  }

  package var nextDeadline: Instant? { pending.values.map(\.nextDeadline).min() }

  /// The invitation into `session` that this gateway has accepted, until its inviter confirms.
  package func accepted(into session: SessionID) -> Negotiation? {
    pending.values.first { $0.isAccepting && $0.offer.session == session }
  }

  // MARK: What this side does

  package mutating func invite(
    _ peer: PeerID, to offer: Offer, id: InvitationID, timeout: Duration, now: Instant
  ) {
    pending[id] = Negotiation(
      id: id, peer: peer, offer: offer, deadline: now + timeout, stage: .unsent)
    advance(with: peer, now: now)
  }

  package mutating func accept(_ id: InvitationID, with admission: Admission, now: Instant) {
    guard let negotiation = pending[id], case .asking = negotiation.stage else { return }
    pending[id]?.consent = admission
    advance(with: negotiation.peer, now: now)
  }

  package mutating func end(_ id: InvitationID, as ending: Ending, now: Instant) {
    guard let negotiation = pending[id] else { return }
    if !negotiation.isUnsent { say(.close(ending), about: negotiation) }
    settle(negotiation, as: ending, now: now)
  }

  /// `peers` are now in the session with this gateway, which answers all invitations to that end.
  package mutating func joined(_ session: SessionID, kind: Session.Kind, peers: [PeerID]) {
    for negotiation in all(where: { $0.offer.kind == kind }) {
      let isAbout = kind == .pair || negotiation.offer.session == session
      let isMet =
        peers.contains(negotiation.peer) || (kind == .group && negotiation.direction == .incoming)
      guard isAbout, isMet else { continue }
      forget(negotiation, ending: nil)
      if negotiation.isShown { effects.append(.accepted(negotiation, into: session)) }
    }
  }

  package mutating func tick(now: Instant) {
    for negotiation in all(where: { $0.nextDeadline <= now }) {
      let ending: Ending =
        if let absence = negotiation.absence {
          .failed(absence.cause)
        } else {
          negotiation.isAccepting ? .failed(.unconfirmed) : .expired
        }
      end(negotiation.id, as: ending, now: now)
    }
  }

  // MARK: What links do

  package mutating func linkUp(_ peer: PeerID, secret: [UInt8], now: Instant) {
    secrets[peer] = secret
    for negotiation in all(where: { $0.peer == peer }) {
      pending[negotiation.id]?.absence = nil
      if case .committed = negotiation.stage { pending[negotiation.id]?.stage = .unsent }
      if let word = negotiation.lastWord { say(word, about: negotiation) }
    }
    advance(with: peer, now: now)
  }

  /// The link is down, or could not be made. It gets a moment to come back, unless it was refused.
  package mutating func unreachable(_ peer: PeerID, cause: Failure, isFinal: Bool, now: Instant) {
    secrets[peer] = nil
    for negotiation in all(where: { $0.peer == peer }) {
      let until = isFinal ? now : negotiation.absence?.until ?? now + Self.absenceLimit
      pending[negotiation.id]?.absence = (until, cause)
    }
    tick(now: now)
  }

  // MARK: What the other side does

  package mutating func receive(
    _ frame: InvitationFrame, from peer: PeerID, standing: (Offer) -> Standing, now: Instant
  ) {
    tick(now: now)
    guard let secret = secrets[peer], pending[frame.id].map({ $0.peer == peer }) ?? true else {
      return
    }
    if case .invite(let offer, let left, let commitment) = frame.step {
      let timeout = min(
        .milliseconds(left), Duration.seconds(Limits.invitationTimeoutSeconds.upperBound))
      let invitation = Negotiation(
        id: frame.id, peer: peer, offer: offer, deadline: now + timeout,
        stage: .challenged(
          commitment: commitment, nonce: random(CodeExchange.nonceSize), secret: secret,
          until: now + Self.answerLimit))
      consider(invitation, standing: standing(offer), now: now)
    } else if let negotiation = pending[frame.id] {
      proceed(negotiation, with: frame.step, secret: secret, now: now)
    } else {
      answerStale(frame, from: peer)
    }
  }

  private mutating func consider(_ invitation: Negotiation, standing: Standing, now: Instant) {
    guard case .challenged(_, let nonce, _, _) = invitation.stage else { return }
    if let earlier = pending[invitation.id] {
      // The link was replaced before the exchange was through, so the inviter starts it afresh.
      guard !earlier.isShown else { return }
      pending[invitation.id] = nil
      abandoned.record(at: now)
    }
    switch standing {
    case .refused(let ending):
      return say(.close(ending), about: invitation)
    case .alreadyIn:
      return say(.alreadyIn, about: invitation)
    case .stranger where abandoned.areTooMany(at: now):
      return say(.close(.failed(.tooManyInvitations)), about: invitation)
    case .stranger, .welcome:
      guard makeRoom(for: invitation.peer, isWelcome: standing == .welcome, now: now) else {
        return say(.close(.failed(.tooManyInvitations)), about: invitation)
      }
      pending[invitation.id] = invitation
      say(.challenge(nonce: nonce), about: invitation)
    }
  }

  /// When all places are taken, whoever holds most gives one up, so that nobody can shut others out.
  private mutating func makeRoom(for peer: PeerID, isWelcome: Bool, now: Instant) -> Bool {
    let incoming = all { $0.direction == .incoming }
    guard incoming.count >= Limits.pendingInvitations else { return true }
    let held = Dictionary(grouping: incoming, by: \.peer).mapValues(\.count)
    let greediest = incoming.filter { !$0.isAnswered && $0.peer != peer }
      .max { held[$0.peer, default: 0] < held[$1.peer, default: 0] }
    guard let greediest, isWelcome || held[greediest.peer, default: 0] > held[peer, default: 0] + 1
    else { return false }
    end(greediest.id, as: .failed(.tooManyInvitations), now: now)
    return true
  }

  private mutating func proceed(
    _ negotiation: Negotiation, with step: InvitationFrame.Step, secret: [UInt8], now: Instant
  ) {
    var next = negotiation
    switch (negotiation.stage, step) {
    case (.committed(let nonce), .challenge(let theirs)):
      next.stage = .revealed(nonce: nonce)
      next.code = CodeExchange.code(secret: secret, inviter: nonce, invitee: theirs, using: crypto)
      pending[next.id] = next
      say(.reveal(nonce: nonce), about: next)
      effects.append(.gotCode(next))
    case (.challenged(let commitment, let nonce, let secret, _), .reveal(let theirs)):
      guard CodeExchange.commitment(to: theirs, using: crypto) == commitment else {
        return end(next.id, as: .failed(.codeMismatch), now: now)
      }
      next.stage = .asking(nonce: nonce)
      next.code = CodeExchange.code(secret: secret, inviter: theirs, invitee: nonce, using: crypto)
      pending[next.id] = next
      effects.append(.arrived(next))
      advance(with: next.peer, now: now)
    case (.revealed, .accept(let admission)):
      effects.append(.admit(next, admission))
    case (.committed, .alreadyIn):
      // By now the two have compared rosters, so the invitee may have learnt that it is not.
      guard next.timesSentAgain < 2 else {
        return settle(next, as: .failed(.alreadyMember), now: now)
      }
      next.timesSentAgain += 1
      next.stage = .unsent
      pending[next.id] = next
      advance(with: next.peer, now: now)
    case (_, .close(let ending)):
      settle(next, as: ending, now: now)
    default:
      break  // A word that was said again on a new link.
    }
  }

  private mutating func answerStale(_ frame: InvitationFrame, from peer: PeerID) {
    if case .close = frame.step { return }
    let known = past.last { $0.id == frame.id }
    guard let ending = known.map(\.ending) ?? .failed(.invitationForgotten) else { return }
    effects.append(.send(InvitationFrame(frame.id, .close(ending)), to: peer))
  }

  // MARK: Taking turns

  /// Sends the invitations and acceptances for `peer` whose turn has come.
  ///
  /// The lower ID never has both an invitation and an acceptance for a pair on their way, and that
  /// is what rules out two pairs.
  private mutating func advance(with peer: PeerID, now: Instant) {
    guard secrets[peer] != nil else { return }
    for negotiation in all(where: { $0.peer == peer }) {
      let rivals =
        negotiation.offer.kind == .pair
        ? pending.values.filter { $0.peer == peer && $0.offer.kind == .pair } : []
      guard !rivals.contains(where: \.isAccepting) else { continue }
      let ownInvitations = rivals.filter { $0.direction == .outgoing }
      switch (negotiation.stage, negotiation.consent) {
      case (.unsent, _):
        send(negotiation, now: now)
      case (.asking, let admission?) where peer < me || ownInvitations.allSatisfy(\.isUnsent):
        pending[negotiation.id]?.stage = .accepting(admission)
        pending[negotiation.id]?.deadline = max(negotiation.deadline, now + Self.answerLimit)
        say(.accept(admission), about: negotiation)
      case (.asking, nil) where peer < me && !ownInvitations.isEmpty:
        effects.append(.crossed(negotiation))
      default:
        break
      }
    }
  }

  private mutating func send(_ negotiation: Negotiation, now: Instant) {
    let nonce = random(CodeExchange.nonceSize)
    let left = ((negotiation.deadline - now) / .milliseconds(1)).rounded(.up)
    pending[negotiation.id]?.stage = .committed(nonce: nonce)
    say(
      .invite(
        negotiation.offer, millisecondsLeft: UInt32(max(0, left)),
        commitment: CodeExchange.commitment(to: nonce, using: crypto)), about: negotiation)
  }

  private mutating func settle(_ negotiation: Negotiation, as ending: Ending, now: Instant) {
    forget(negotiation, ending: ending)
    if negotiation.isShown {
      effects.append(.ended(negotiation, ending))
    } else {
      abandoned.record(at: now)
    }
    advance(with: negotiation.peer, now: now)
  }

  private mutating func forget(_ negotiation: Negotiation, ending: Ending?) {
    pending[negotiation.id] = nil
    past = past.suffix(255) + [(negotiation.id, ending)]
  }

  private mutating func say(_ step: InvitationFrame.Step, about negotiation: Negotiation) {
    effects.append(.send(InvitationFrame(negotiation.id, step), to: negotiation.peer))
  }

  /// In a fixed order, so that the same events always have the same effects.
  private func all(where matches: (Negotiation) -> Bool) -> [Negotiation] {
    pending.values.filter(matches).sorted { $0.id < $1.id }
  }
}
