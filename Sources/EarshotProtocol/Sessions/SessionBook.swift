import EarshotModels

/// The rosters of one gateway's sessions, and what it has told to whom.
///
/// A roster always goes to a peer before anything else about its session, and so does every change.
/// That is why a receiver can judge each message by the roster that it holds.
package struct SessionBook: Sendable {
  package enum Effect: Sendable {
    case send(RosterUpdate, to: PeerID)
    /// This gateway is in the session: for the first time, or again.
    case opened(SessionID, name: DisplayName?)
    /// The roster has new entries to store.
    case grew(SessionID)
    case membersChanged(SessionID, joined: [PeerID], left: [PeerID])
    /// It is over for this gateway. `others` were in it until now.
    case ended(SessionID, by: PeerID, Session.EndReason, others: [PeerID])
  }

  private static let farewellLimit = 256

  package private(set) var rosters: [SessionID: Roster] = [:]
  package private(set) var open: Set<SessionID> = []
  /// This gateway's latest departures from groups, which outlive their rosters.
  ///
  /// Signed afresh from a member's older roster, a departure would leave out later guests. Members
  /// keep the first that they hear, so they would disagree about those guests for ever.
  package private(set) var farewells: [Departure] = []
  package var effects = Queue<Effect>()

  private let me: PeerID
  private let crypto: any Cryptography
  private let random: @Sendable (Int) -> [UInt8]
  /// For each linked peer: which entries of which roster have passed over the present link.
  private var told: [PeerID: [SessionID: Set<Int>]] = [:]

  package init(crypto: any Cryptography, random: @escaping @Sendable (Int) -> [UInt8]) {
    me = crypto.peerID(of: crypto.publicKey)
    self.crypto = crypto
    self.random = random
  }

  package mutating func restore(_ roster: Roster, isOpen: Bool) {
    rosters[roster.session] = roster
    if isOpen { open.insert(roster.session) }
  }

  package mutating func restore(farewells: [Departure]) { self.farewells = farewells }

  /// The other members of an open session; none once it has ended.
  package func others(in session: SessionID) -> [PeerID] {
    open.contains(session) ? rosters[session]?.members.filter { $0 != me } ?? [] : []
  }

  package func isMember(_ peer: PeerID, of session: SessionID) -> Bool {
    open.contains(session) && rosters[session]?.members.contains(peer) == true
  }

  package func sessions(with peer: PeerID) -> [SessionID] {
    open.filter { isMember(peer, of: $0) }.sorted()
  }

  package func pair(with peer: PeerID) -> SessionID? {
    sessions(with: peer).first { rosters[$0]?.kind == .pair }
  }

  // MARK: Joining and leaving

  /// A roster with this gateway alone. It is no session until `begin` or `admit` gets it.
  package func found(_ kind: Session.Kind, as name: DisplayName) -> Roster {
    var founder = blankAdmission(as: name, sponsor: nil)
    let session = founder.foundedSession(of: kind, using: crypto)
    founder.signature = crypto.sign(founder.statement(in: session))
    return Roster(session: session, kind: kind, stored: [.admission(founder)], crypto: crypto)
  }

  package mutating func begin(_ roster: Roster, named name: DisplayName?) {
    open.insert(roster.session)
    effects.append(.opened(roster.session, name: name))
    adopt(roster, formerOthers: [])
  }

  /// This gateway's half of an admission, for the inviter to sign too.
  package func apply(to offer: Offer, as name: DisplayName) -> Admission {
    var admission = blankAdmission(as: name, sponsor: offer.sponsor)
    admission.signature = crypto.sign(admission.statement(in: offer.session))
    return admission
  }

  /// Signs the admission of an invited peer. `newPair` is the roster that was founded for it.
  package mutating func admit(
    _ application: Admission, of peer: PeerID, to session: SessionID, newPair: Roster?
  ) -> Bool {
    guard var roster = newPair ?? (open.contains(session) ? rosters[session] : nil),
      newPair == nil || pair(with: peer) == nil,
      crypto.peerID(of: application.key) == peer,
      roster.currentStays(of: me).contains(where: { $0.join == application.sponsor })
    else { return false }
    var admission = application
    admission.sponsorSignature = crypto.sign(admission.statement(in: session))
    roster.merge([.admission(admission)])
    guard roster.members.contains(peer) else { return false }
    if newPair == nil {
      adopt(roster, formerOthers: others(in: session))
    } else {
      begin(roster, named: nil)
    }
    return true
  }

  /// Members who are away hear of it when they come back and show their roster.
  package mutating func leave(_ session: SessionID) {
    guard open.contains(session), var roster = rosters[session] else { return }
    let others = others(in: session)
    roster.depart(me, reason: .left)
    adopt(roster, formerOthers: others)
  }

  package mutating func erase(_ session: SessionID) {
    leave(session)
    rosters[session] = nil
    for peer in told.keys { told[peer]?[session] = nil }
  }

  // MARK: Agreeing with peers

  package mutating func linkUp(_ peer: PeerID) {
    told[peer] = [:]
    for session in sessions(with: peer) {
      if let roster = rosters[session] { tell(peer, of: roster) }
    }
  }

  package mutating func linkDown(_ peer: PeerID) { told[peer] = nil }

  /// `accepted` is the invitation into this session that awaits its inviter's word, if there is one.
  package mutating func receive(_ update: RosterUpdate, from peer: PeerID, accepted: Negotiation?) {
    let session = update.session
    let isKnown = rosters[session] != nil
    guard isKnown || holdsOwnAdmission(update) else { return }
    var roster = rosters[session] ?? Roster(session: session, kind: update.kind, crypto: crypto)
    let positions = roster.merge(update.entries)
    told[peer]?[session, default: []].formUnion(positions)
    roster.recall(farewells)

    if !open.contains(session), roster.members.contains(me), roster.ending == nil {
      if let accepted, isPromised(roster, by: accepted) {
        return begin(roster, named: accepted.offer.sessionName)
      }
      // The others count this gateway in, but it has no such session. Say so, for all to agree.
      roster.depart(me, reason: .lost)
    }
    if isKnown { adopt(roster, formerOthers: others(in: session)) }
    tell(peer, of: roster)
    guard !isKnown else { return }
    told[peer]?[session] = nil
    keepFarewells(from: roster)
  }

  private mutating func keepFarewells(from roster: Roster) {
    guard roster.kind == .group else { return }
    let own = roster.stays.filter { $0.peer == me }.compactMap(\.departure)
    let fresh = own.filter { departure in !farewells.contains { $0.join == departure.join } }
    farewells = (farewells + fresh).suffix(Self.farewellLimit)
  }

  /// Consent was given to one peer, which cannot pass it on to open a session with another.
  private func isPromised(_ roster: Roster, by invitation: Negotiation) -> Bool {
    roster.kind == invitation.offer.kind
      && roster.stays.contains { $0.join == invitation.offer.sponsor && $0.peer == invitation.peer }
  }

  /// Spares the gateway from checking a stranger's roster that has nothing to do with it.
  private func holdsOwnAdmission(_ update: RosterUpdate) -> Bool {
    for case .admission(let admission) in update.entries where admission.key == crypto.publicKey {
      let statement = admission.statement(in: update.session)
      return crypto.isValid(signature: admission.signature, of: statement, by: admission.key)
    }
    return false
  }

  /// Takes a grown roster as the session's, and passes the news on.
  private mutating func adopt(_ roster: Roster, formerOthers: [PeerID]) {
    let session = roster.session
    let wasKnown = rosters[session] != nil
    let news = roster.entries.dropFirst(rosters[session]?.entries.count ?? 0)
    rosters[session] = roster
    guard !news.isEmpty else { return }
    effects.append(.grew(session))
    keepFarewells(from: roster)
    // One who joins again may have erased all that it was told during an earlier stay.
    for case .admission(let admission) in news where wasKnown {
      told[crypto.peerID(of: admission.key)]?[session] = nil
    }
    guard open.contains(session) else { return }
    let others = others(in: session)
    for peer in others { tell(peer, of: roster) }

    if let ending = roster.ending, let departure = ending.departure {
      open.remove(session)
      effects.append(.ended(session, by: ending.peer, departure.reason, others: formerOthers))
    } else if !roster.members.contains(me) {
      open.remove(session)
      let reason = roster.stays.last { $0.peer == me }?.departure?.reason ?? .lost
      effects.append(.ended(session, by: me, reason, others: formerOthers))
    } else if others != formerOthers {
      effects.append(
        .membersChanged(
          session, joined: others.filter { !formerOthers.contains($0) },
          left: formerOthers.filter { !others.contains($0) }))
    }
  }

  /// Sends what `peer` has not had over this link. One who is no member learns only which of the
  /// stays that it knows have ended.
  private mutating func tell(_ peer: PeerID, of roster: Roster) {
    guard let known = told[peer].map({ $0[roster.session] ?? [] }) else { return }
    let isMember = roster.members.contains(peer)
    let fresh = roster.entries.indices.filter { position in
      guard !known.contains(position) else { return false }
      return isMember || roster.admissionEnded(byEntryAt: position).map(known.contains) == true
    }
    guard !fresh.isEmpty else { return }
    told[peer]?[roster.session] = known.union(fresh)
    let entries = fresh.map { roster.entries[$0] }
    effects.append(
      .send(RosterUpdate(session: roster.session, kind: roster.kind, entries: entries), to: peer))
  }

  private func blankAdmission(as name: DisplayName, sponsor: JoinID?) -> Admission {
    Admission(
      key: crypto.publicKey, name: name, nonce: random(Admission.nonceSize), sponsor: sponsor)
  }
}
