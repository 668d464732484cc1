import EarshotModels

/// Who is in a session. Entries are only ever added, so rosters that exchange them agree.
package struct Roster: Sendable {
  /// Keeps a whole roster within one frame. A group that has been through this many joins is full.
  package static let admissionBytesLimit = 300_000

  package struct Stay: Sendable {
    package let join: JoinID
    package let peer: PeerID
    package let admission: Admission
    package fileprivate(set) var departure: Departure?
    /// Its sponsor has left without naming it, or was void itself.
    fileprivate var isVoid = false

    package var isCurrent: Bool { departure == nil && !isVoid }
  }

  package let session: SessionID
  package let kind: Session.Kind
  /// In order of arrival, so each comes after those that it refers to.
  package private(set) var entries: [RosterEntry] = []
  package private(set) var stays: [Stay] = []
  /// Everyone who is in the session now, in order of arrival.
  package private(set) var members: [PeerID] = []

  private let crypto: any Cryptography
  private var admissionBytes = 0
  private var stayIndex: [JoinID: Int] = [:]
  private var entryIndex: [EntryKey: Int] = [:]

  private struct EntryKey: Hashable {
    let join: JoinID
    let isDeparture: Bool
  }

  /// `stored` were checked when they were first merged.
  package init(
    session: SessionID, kind: Session.Kind, stored: [RosterEntry] = [], crypto: any Cryptography
  ) {
    self.session = session
    self.kind = kind
    self.crypto = crypto
    for entry in stored { add(entry, as: key(of: entry)) }
    recountMembers()
  }

  package var hasRoomForAdmission: Bool {
    kind == .pair ? stays.count < 2 : admissionBytes < Self.admissionBytesLimit
  }

  /// The departure that ended a pair.
  package var ending: Stay? { kind == .pair ? stays.first { $0.departure != nil } : nil }

  package func currentStays(of peer: PeerID) -> [Stay] {
    stays.filter { $0.peer == peer && $0.isCurrent }
  }

  /// If the entry at `position` is a departure: the position of the admission that it ends.
  func admissionEnded(byEntryAt position: Int) -> Int? {
    guard case .departure(let departure) = entries[position] else { return nil }
    return entryIndex[EntryKey(join: departure.join, isDeparture: false)]
  }

  /// Adds the entries that are new and hold up. Returns where `entries` now has each of `offered`.
  @discardableResult
  package mutating func merge(_ offered: [RosterEntry]) -> [Int] {
    let countBefore = entries.count
    var positions: [Int] = []
    var forgeries = 0
    // Checking a signature is costly, and an honest peer offers none that fails.
    for entry in offered where forgeries < 3 {
      let key = key(of: entry)
      if entryIndex[key] == nil, let signatures = signatures(needed: entry) {
        if signatures.allSatisfy(holds) { add(entry, as: key) } else { forgeries += 1 }
      }
      if let position = entryIndex[key] { positions.append(position) }
    }
    if entries.count > countBefore { recountMembers() }
    return positions
  }

  /// Signs and adds a departure for each of this peer's stays.
  package mutating func depart(_ me: PeerID, reason: Session.EndReason) {
    merge(
      currentStays(of: me).map { stay in
        var departure = Departure(
          join: stay.join, reason: reason, sponsored: sponsored(by: stay.join))
        departure.signature = crypto.sign(departure.statement)
        return .departure(departure)
      })
  }

  /// Adds those of this peer's own departures that the roster has a place for, and lacks.
  mutating func recall(_ departures: [Departure]) {
    for departure in departures {
      guard let stay = stay(departure.join), stay.departure == nil else { continue }
      add(.departure(departure), as: key(of: .departure(departure)))
      recountMembers()
    }
  }

  private typealias Signed = (signature: [UInt8], statement: [UInt8], key: [UInt8])

  /// Nil if the entry has no place here, however it is signed.
  private func signatures(needed entry: RosterEntry) -> [Signed]? {
    switch entry {
    case .departure(let departure):
      // Admissions come before the departure that lists them, so a long list of unknown ones could
      // only serve to swell the roster past what a frame holds.
      guard let stay = stay(departure.join),
        departure.sponsored.count <= sponsored(by: departure.join).count + 8
      else { return nil }
      return [(departure.signature, departure.statement, stay.admission.key)]
    case .admission(let admission):
      let statement = admission.statement(in: session)
      let own = (admission.signature, statement, admission.key)
      guard let sponsorJoin = admission.sponsor else {
        let founded = admission.foundedSession(of: kind, using: crypto)
        let isFounder = stays.isEmpty && founded == session && admission.sponsorSignature.isEmpty
        return isFounder ? [own] : nil
      }
      guard hasRoomForAdmission, let sponsor = stay(sponsorJoin),
        sponsor.vouches(for: admission.join(in: session, using: crypto))
      else { return nil }
      return [own, (admission.sponsorSignature, statement, sponsor.admission.key)]
    }
  }

  private func holds(_ signed: Signed) -> Bool {
    crypto.isValid(signature: signed.signature, of: signed.statement, by: signed.key)
  }

  private func sponsored(by join: JoinID) -> [JoinID] {
    stays.filter { $0.admission.sponsor == join }.map(\.join)
  }

  private func stay(_ join: JoinID) -> Stay? { stayIndex[join].map { stays[$0] } }

  private func key(of entry: RosterEntry) -> EntryKey {
    switch entry {
    case .admission(let admission):
      EntryKey(join: admission.join(in: session, using: crypto), isDeparture: false)
    case .departure(let departure):
      EntryKey(join: departure.join, isDeparture: true)
    }
  }

  private mutating func add(_ entry: RosterEntry, as key: EntryKey) {
    entryIndex[key] = entries.count
    entries.append(entry)
    switch entry {
    case .admission(let admission):
      admissionBytes += admission.wireBytes.count
      stayIndex[key.join] = stays.count
      stays.append(
        Stay(join: key.join, peer: crypto.peerID(of: admission.key), admission: admission))
    case .departure(let departure):
      if let index = stayIndex[departure.join] { stays[index].departure = departure }
    }
  }

  private mutating func recountMembers() {
    var counted: Set<PeerID> = []
    members = []
    for index in stays.indices {
      if let sponsor = stays[index].admission.sponsor.flatMap(stay) {
        stays[index].isVoid = !sponsor.vouches(for: stays[index].join)
      }
      if stays[index].isCurrent, counted.insert(stays[index].peer).inserted {
        members.append(stays[index].peer)
      }
    }
  }
}

extension Roster.Stay {
  fileprivate func vouches(for join: JoinID) -> Bool {
    !isVoid && departure?.sponsored.contains(join) ?? true
  }
}
