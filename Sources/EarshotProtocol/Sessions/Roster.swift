import EarshotCrypto
import EarshotDomain
import EarshotModels

/// Who is in a session. Entries are only ever added, so rosters that exchange them agree.
package struct Roster: Sendable {
  /// Keeps a whole roster within one frame. A group that has been through this many joins is full.
  package static let admissionBytesLimit = 300_000
  /// The same for departures that contradict an earlier one.
  static let rivalBytesLimit = 200_000

  package struct Membership: Sendable {
    package let join: JoinID
    package let peer: PeerID
    package let admission: Admission
    /// The first one that arrived.
    package fileprivate(set) var departure: Departure?
    /// Nil until it departs. Then the joins that every one of its departures lists.
    fileprivate var vouchedFor: Set<JoinID>?
    /// Its sponsor has left without listing it in `Departure.sponsored`, or is void itself.
    fileprivate var isVoid = false
    /// The host has ended it.
    package fileprivate(set) var isRemoved = false

    package var isCurrent: Bool { departure == nil && !isVoid && !isRemoved }
  }

  package let session: SessionID
  package let kind: Session.Kind
  /// Nil for the owner's.
  package let app: AppName?
  package let terms: GroupTerms
  /// Nil unless the group is hosted.
  package private(set) var rules: GroupRules?
  /// In order of arrival, so each comes after those that it refers to.
  package private(set) var entries: [RosterEntry] = []
  package private(set) var memberships: [Membership] = []
  /// Everyone who is in the session now, in order of arrival.
  package private(set) var members: [PeerID] = []
  /// Those who were admitted while the group was full, in order of arrival. Each becomes a member
  /// when there is room, and so none ever takes the place of one.
  package private(set) var surplus: [PeerID] = []

  private let crypto: any Cryptography
  private var admissionBytes = 0
  private var rivalBytes = 0
  private var membershipIndex: [JoinID: Int] = [:]
  private var entryIndex: [EntryKey: Int] = [:]

  private struct EntryKey: Hashable {
    let join: JoinID
    /// Of a departure.
    var sponsored: [JoinID]?
    var isRemoval = false
  }

  /// `stored` and `rules` were checked when they were first merged.
  package init(
    session: SessionID, kind: Session.Kind, app: AppName? = nil, terms: GroupTerms = .ordinary,
    stored: [RosterEntry] = [], rules: GroupRules? = nil, crypto: any Cryptography
  ) {
    self.terms = terms
    self.rules = rules
    self.session = session
    self.kind = kind
    self.app = app
    self.crypto = crypto
    for entry in stored { add(entry, as: key(of: entry)) }
    recountMembers()
  }

  package var hasRoomForAdmission: Bool {
    kind == .pair ? memberships.count < 2 : admissionBytes < Self.admissionBytesLimit
  }

  /// The last quarter of the room is the host's to give, so that a stranger who joins and leaves
  /// without end cannot use up an open group.
  package var hasRoomToAutoAdmit: Bool { admissionBytes < Self.admissionBytesLimit / 4 * 3 }

  /// The membership whose departure ended the session for all: either of a pair, or a host's.
  package var ending: Membership? {
    memberships.prefix(kind == .pair ? 2 : terms.isHosted ? 1 : 0).first { $0.departure != nil }
  }

  package var host: PeerID? { hostMembership?.peer }

  /// Until the host's rules have come, the strictest hold.
  package var hosting: Hosting? {
    host.map { Hosting(host: $0, joining: rules?.joining ?? .invited, talk: rules?.talk ?? .host) }
  }

  private var hostMembership: Membership? { terms.isHosted ? memberships.first : nil }

  /// Whether the host has removed `peer`, and has not admitted it since.
  package func hasRemoved(_ peer: PeerID) -> Bool {
    memberships.last { $0.peer == peer }?.isRemoved == true && !hasAdmitted(peer)
  }

  package func currentMemberships(of peer: PeerID) -> [Membership] {
    memberships.filter { $0.peer == peer && $0.isCurrent }
  }

  /// Who invited `peer`, who invited that one, and so on up to the founder.
  package func sponsors(of peer: PeerID) -> [PeerID] {
    guard let own = currentMemberships(of: peer).first else { return [] }
    return sequence(first: own) { $0.admission.sponsor.flatMap(membership) }.dropFirst().map(\.peer)
  }

  /// Whether `peer` is a member or surplus.
  func hasAdmitted(_ peer: PeerID) -> Bool { members.contains(peer) || surplus.contains(peer) }

  /// Whether `peer` would be surplus if the entries had arrived in the order of `positions`.
  func isSurplus(_ peer: PeerID, inOrderOf positions: [Int]) -> Bool {
    guard !surplus.isEmpty else { return false }
    let current = positions.compactMap { position -> PeerID? in
      guard case .admission = entries[position] else { return nil }
      return membership(key(of: entries[position]).join).flatMap { $0.isCurrent ? $0.peer : nil }
    }
    return current.firstIndex(of: peer).map { Set(current[..<$0]).count >= Limits.groupMembers }
      ?? false
  }

  /// If the entry at `position` ends a membership: the position of its admission.
  func admissionEnded(byEntryAt position: Int) -> Int? {
    if case .admission = entries[position] { return nil }
    return entryIndex[EntryKey(join: key(of: entries[position]).join)]
  }

  /// Adds the entries that are new and valid. Returns where `entries` now has each of `offered`.
  ///
  /// A second departure for a join is a rival, and voids whom it leaves out. It is taken only from a
  /// `sender` who is a member: that settles a disagreement between members, and does not let one
  /// who has left expel its guests afterwards.
  @discardableResult
  package mutating func merge(_ offered: [RosterEntry], from sender: PeerID? = nil) -> [Int] {
    let positions = merge(offered, takingRivals: false)
    guard positions.count < offered.count, sender.map(members.contains) == true else {
      return positions
    }
    return merge(offered, takingRivals: true)
  }

  private mutating func merge(_ offered: [RosterEntry], takingRivals: Bool) -> [Int] {
    let countBefore = entries.count
    var positions: [Int] = []
    var forgeries = 0
    // Checking a signature is costly, and an honest peer offers none that fails.
    for entry in offered where forgeries < 3 {
      let key = key(of: entry)
      if entryIndex[key] == nil,
        let signatures = signatures(needed: entry, takingRivals: takingRivals)
      {
        if signatures.allSatisfy(isValid) { add(entry, as: key) } else { forgeries += 1 }
      }
      if let position = entryIndex[key] { positions.append(position) }
    }
    if entries.count > countBefore { recountMembers() }
    return positions
  }

  /// Takes the rules if they are the host's, and later than the present ones.
  package mutating func merge(_ offered: GroupRules) {
    guard let key = hostMembership?.admission.key, rules.map(offered.replaces) ?? true,
      isValid((offered.signature, offered.statement(in: session), key))
    else { return }
    rules = offered
  }

  /// For the host. The version goes by the date too, so that what a host decides after restoring a
  /// backup outranks what its members still hold.
  package mutating func sign(_ hosting: Hosting, at milliseconds: Int64) {
    var next = GroupRules(
      version: max((rules?.version ?? 0) + 1, milliseconds), joining: hosting.joining,
      talk: hosting.talk)
    next.signature = crypto.sign(next.statement(in: session))
    merge(next)
  }

  /// Those whom the removals among `entries` have left without a place.
  func removed(by entries: some Sequence<RosterEntry>) -> [PeerID] {
    entries.compactMap {
      guard case .removal(let removal) = $0 else { return nil }
      return membership(removal.join)?.peer
    }.filter(hasRemoved)
  }

  /// For the host: signs and adds a removal for each of the member's memberships. If it has left
  /// first, its last one gets the removal, which ends its grace and keeps it out.
  mutating func remove(_ member: PeerID) {
    let own = memberships.filter { $0.peer == member }
    merge(
      (own.filter(\.isCurrent) + own.suffix(1)).map { membership in
        var removal = Removal(join: membership.join)
        removal.signature = crypto.sign(removal.statement)
        return .removal(removal)
      })
  }

  /// Signs and adds a departure for each of this peer's memberships that has not ended, void ones too.
  package mutating func depart(_ me: PeerID, reason: Session.EndReason) {
    merge(
      memberships.filter { $0.peer == me && $0.departure == nil && !$0.isRemoved }.map {
        membership in
        var departure = Departure(
          join: membership.join, reason: reason, sponsored: sponsored(by: membership.join))
        departure.signature = crypto.sign(departure.statement)
        return .departure(departure)
      })
  }

  /// Adds this gateway's own earlier departures, for the memberships that lack one. They are not checked.
  mutating func restore(_ departures: [Departure]) {
    for departure in departures {
      guard let membership = membership(departure.join), membership.departure == nil else {
        continue
      }
      add(.departure(departure), as: key(of: .departure(departure)))
      recountMembers()
    }
  }

  private typealias Signed = (signature: [UInt8], statement: [UInt8], key: [UInt8])

  /// The signatures to check. Nil if the entry is invalid in this roster, however it is signed.
  private func signatures(needed entry: RosterEntry, takingRivals: Bool) -> [Signed]? {
    switch entry {
    case .removal(let removal):
      guard let host = hostMembership, removal.join != host.join, membership(removal.join) != nil
      else { return nil }
      return [(removal.signature, removal.statement, host.admission.key)]
    case .departure(let departure):
      guard let membership = membership(departure.join) else { return nil }
      if let vouchedFor = membership.vouchedFor {
        guard takingRivals, !vouchedFor.isSubset(of: departure.sponsored),
          rivalBytes + departure.encoded.count <= Self.rivalBytesLimit
        else { return nil }
      } else {
        // Admissions come before the departure that lists them, so a long list of unknown ones
        // could only serve to swell the roster past what a frame holds.
        guard departure.sponsored.count <= sponsored(by: departure.join).count + 8 else {
          return nil
        }
      }
      return [(departure.signature, departure.statement, membership.admission.key)]
    case .admission(let admission):
      let statement = admission.statement(in: session)
      let own = (admission.signature, statement, admission.key)
      guard let sponsorJoin = admission.sponsor else {
        let founded = admission.foundedSession(of: kind, app: app, terms: terms, using: crypto)
        let isFounder =
          memberships.isEmpty && founded == session && admission.sponsorSignature.isEmpty
        return isFounder ? [own] : nil
      }
      guard hasRoomForAdmission, let sponsor = membership(sponsorJoin),
        mayAdmit(sponsor, admission.join(in: session, using: crypto))
      else { return nil }
      return [own, (admission.sponsorSignature, statement, sponsor.admission.key)]
    }
  }

  private func isValid(_ signed: Signed) -> Bool {
    crypto.isValid(signature: signed.signature, of: signed.statement, by: signed.key)
  }

  private func mayAdmit(_ sponsor: Membership, _ join: JoinID) -> Bool {
    guard let host = hostMembership else { return sponsor.vouches(for: join) }
    return sponsor.join == host.join
  }

  /// The `Departure.sponsored` of that membership. A host's is empty, since the group ends with it.
  private func sponsored(by join: JoinID) -> [JoinID] {
    terms.isHosted ? [] : memberships.filter { $0.admission.sponsor == join }.map(\.join)
  }

  private func membership(_ join: JoinID) -> Membership? {
    membershipIndex[join].map { memberships[$0] }
  }

  private func key(of entry: RosterEntry) -> EntryKey {
    switch entry {
    case .admission(let admission):
      EntryKey(join: admission.join(in: session, using: crypto))
    case .departure(let departure):
      EntryKey(join: departure.join, sponsored: departure.sponsored)
    case .removal(let removal):
      EntryKey(join: removal.join, isRemoval: true)
    }
  }

  private mutating func add(_ entry: RosterEntry, as key: EntryKey) {
    entryIndex[key] = entries.count
    entries.append(entry)
    switch entry {
    case .admission(let admission):
      admissionBytes += admission.encoded.count
      membershipIndex[key.join] = memberships.count
      memberships.append(
        Membership(join: key.join, peer: crypto.peerID(of: admission.key), admission: admission))
    case .departure(let departure):
      guard let index = membershipIndex[departure.join] else { return }
      if let earlier = memberships[index].vouchedFor {
        rivalBytes += departure.encoded.count
        memberships[index].vouchedFor = earlier.intersection(departure.sponsored)
      } else {
        memberships[index].departure = departure
        memberships[index].vouchedFor = Set(departure.sponsored)
      }
    case .removal(let removal):
      guard let index = membershipIndex[removal.join] else { return }
      memberships[index].isRemoved = true
    }
  }

  private mutating func recountMembers() {
    var counted: Set<PeerID> = []
    var admitted: [PeerID] = []
    for index in memberships.indices {
      if let sponsor = memberships[index].admission.sponsor.flatMap(membership) {
        memberships[index].isVoid = !mayAdmit(sponsor, memberships[index].join)
      }
      if memberships[index].isCurrent, counted.insert(memberships[index].peer).inserted {
        admitted.append(memberships[index].peer)
      }
    }
    members = Array(admitted.prefix(Limits.groupMembers))
    surplus = Array(admitted.dropFirst(Limits.groupMembers))
  }
}

extension Roster.Membership {
  fileprivate func vouches(for join: JoinID) -> Bool {
    !isVoid && vouchedFor?.contains(join) ?? true
  }
}
