import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore
import FoundationEssentials

/// Pairs and groups. `SessionBook` decides; this stores, sends and announces what it has decided.
@Network
package final class Sessions {
  private(set) var book: SessionBook
  /// Gives the invitation into a session that this gateway has accepted, if one awaits its answer.
  var acceptedInvitation: (SessionID) -> Negotiation? = { _ in nil }

  /// Returns once what partings have made overdue has failed.
  var settlePartings: () async -> Void = {}

  private let settings: Settings
  private let peers: Peers
  private let links: Links
  private let emit: (Event) -> Void
  private let company: Company
  private let archive: SessionArchive
  private let shelf: RosterShelf
  private var joinObservers: [(SessionID, Session.Kind, [PeerID]) -> Void] = []
  private var partingObservers: [(Parting) -> Void] = []
  private var eraseObservers: [(SessionID) -> Void] = []

  init(
    identity: Identity, settings: Settings, peers: Peers, links: Links, database: Database,
    emit: @escaping (Event) -> Void
  ) async throws(Problem) {
    self.settings = settings
    self.peers = peers
    self.links = links
    self.emit = emit
    company = Company(me: identity.id, peers: peers, links: links)
    book = SessionBook(crypto: identity, random: randomBytes)
    shelf = RosterShelf(database: database, crypto: identity)
    archive = try await SessionArchive(database: database)
    book.restore(farewells: archive.farewells)
    for record in archive.all {
      let roster = try await shelf.roster(of: record)
      if record.end == nil { book.restore(roster, isOpen: true) }
      company.meet(roster)
    }
    company.follow(book)

    archive.roster = { [unowned self] id in
      shelf.noteUse(of: id)
      return book.rosters[id]
    }
    shelf.onIdle = { [unowned self] in if !book.open.contains($0) { book.erase($0) } }
    links.onChange { [unowned self] peer, change in
      decide { if case .up = change { $0.linkUp(peer) } else { $0.linkDown(peer) } }
    }
    links.on(RosterUpdate.self) { [unowned self] in receive($1, from: $0) }
    peers.onBlock { [unowned self] in cutOff($0) }
    peers.onChange { [unowned self] in showChange(from: $0, to: $1) }
  }

  // MARK: For callers of the API

  package func createGroup(name: DisplayName?) async throws(Problem) -> Session {
    let roster = book.found(.group, as: settings.current.name)
    decide { $0.begin(roster, named: name) }
    return try await saved(roster.session)
  }

  package func list(_ page: PageRequest, state: Session.State? = nil) throws(Problem) -> Page<
    Session
  > {
    try page.page(of: archive.all.map(session)) {
      state == nil || $0.state == state
    }
  }

  package func get(_ id: String) throws(Problem) -> Session { session(try record(id)) }

  package func leave(_ id: String) async throws(Problem) -> Session {
    let id = try record(id).id
    decide { $0.leave(id) }
    return try await saved(id)
  }

  package func erase(_ text: String) async throws(Problem) {
    let id = try record(text).id
    decide { $0.leave(id) }
    let last = try get(text)
    // There will be no record to fail later, so what is unfinished fails now, in plain view.
    let everyone = book.rosters[id]?.stays.map(\.peer) ?? last.members.map(\.id)
    announce(Parting(session: id, peers: everyone, grace: .zero, cause: .sessionLeft))
    await settlePartings()
    try await archive.erase(id)
    decide { $0.erase(id) }
    for observer in eraseObservers { observer(id) }
    emit(.sessionDeleted(last))
  }

  // MARK: For the rest of the engine

  func record(_ id: String) throws(Problem) -> SessionRecord {
    guard let record = SessionID(rawValue: id).flatMap({ archive[$0] }) else {
      throw .unknown("session", id)
    }
    return record
  }

  func openRecord(_ id: String) throws(Problem) -> SessionRecord {
    let record = try record(id)
    guard record.end == nil else {
      throw .conflict("session_ended", "The session has ended. Invite the peer into a new one.")
    }
    return record
  }

  /// The members that `names` stand for, or all the others if it is nil.
  func recipients(in id: SessionID, named names: [String]?) throws(Problem) -> [PeerID] {
    let others = book.others(in: try openRecord(id.rawValue).id)
    guard !others.isEmpty else {
      throw .conflict(
        "session_empty", "Nobody else is in the session. Invite a peer into it first.")
    }
    guard let names else { return others }
    guard !names.isEmpty else {
      throw .invalid(
        "no_recipients", "\"to\" is empty. Name a member, or leave it out to reach all.")
    }
    var named: Set<PeerID> = []
    for name in Set(names) {
      guard let member = try peers.peer(named: name, among: others) else {
        throw .notFound(
          "unknown_member",
          "No other member of the session answers to \(name.quoted). Check \"to\".")
      }
      named.insert(member)
    }
    return others.filter(named.contains)
  }

  /// Why nothing may be sent to a member, if that is so.
  func obstacle(to recipient: PeerID) -> Failure? {
    peers.isBlocked(recipient) ? .blockedHere : nil
  }

  /// Why `sender` may not send into the session, if that is so.
  func refusal(of sender: PeerID, in id: SessionID) -> Failure? {
    let isIn = book.isMember(sender, of: id) || archive[id] != nil && company.isLeaving(sender, id)
    return isIn && !peers.isBlocked(sender) ? nil : .notAdmitted
  }

  /// Announces again that `peer` has left or is blocked, if so, for work that has begun since.
  func repeatParting(from peer: PeerID, in id: SessionID) {
    if peers.isBlocked(peer) {
      announce(Parting(session: id, peers: [peer], grace: .zero, cause: .blockedHere))
    } else if !book.isMember(peer, of: id) {
      announce(company.parting(from: peer, in: id))
    }
  }

  /// It errs towards yes for a session whose roster is on the shelf.
  func hasEverHeld(_ peer: PeerID, _ id: SessionID) -> Bool {
    book.rosters[id]?.stays.contains { $0.peer == peer } ?? (archive[id] != nil)
  }

  func onJoin(_ observer: @escaping (SessionID, Session.Kind, [PeerID]) -> Void) {
    joinObservers.append(observer)
  }

  func onParting(_ observer: @escaping (Parting) -> Void) { partingObservers.append(observer) }

  func onErase(_ observer: @escaping (SessionID) -> Void) { eraseObservers.append(observer) }

  /// Changes the book, and carries out what follows from that.
  @discardableResult
  func decide<Result>(_ change: (inout SessionBook) -> Result) -> Result {
    let result = change(&book)
    archive.farewells = book.farewells
    var (grown, saved) = (Set<SessionID>(), Set<SessionID>())
    while let effect = book.effects.popFirst() {
      if case .grew(let id) = effect { grown.insert(id) }
      if case .opened(let id, _) = effect { saved.insert(id) }
      carryOut(effect)
    }
    // Last, so that a roster and the end that it brings about are one write.
    for id in grown where !saved.contains(id) || !book.open.contains(id) { archive.save(id) }
    return result
  }

  /// The session, once it is on disk.
  func saved(_ id: SessionID) async throws(Problem) -> Session {
    try await archive.commit(id)
    return try get(id.rawValue)
  }

  // MARK: Carrying out

  private func receive(_ update: RosterUpdate, from peer: PeerID) {
    let id = update.session
    func merge() {
      if archive[id] != nil { shelf.noteUse(of: id) }
      let accepted = acceptedInvitation(id)
      decide { $0.receive(update, from: peer, accepted: accepted) }
    }
    // Joining again cannot wait for the store, as messages may follow, and brings the whole roster.
    guard let record = archive[id], book.rosters[id] == nil, acceptedInvitation(id) == nil,
      !shelf.isBusy
    else { return merge() }
    shelf.fetchRoster(of: record) { [self] roster in
      if archive[id] != nil, book.rosters[id] == nil { book.restore(roster, isOpen: false) }
      merge()
    }
  }

  private func carryOut(_ effect: SessionBook.Effect) {
    switch effect {
    case .send(let update, let peer):
      links.send(update, to: peer)
    case .opened(let id, let name):
      guard let kind = book.rosters[id]?.kind else { return }
      company.follow(book)
      let record = SessionRecord(
        id: id, kind: kind, name: name, createdAt: archive[id]?.createdAt ?? .now)
      archive.keep(record)
      // Before anyone hears of it, since what they then store refers to it.
      archive.save(id)
      emit(.sessionOpened(session(record)))
      for observer in joinObservers { observer(id, kind, book.others(in: id)) }
    case .grew:
      break
    case .membersChanged(let id, let joined, let left):
      guard let record = archive[id] else { return }
      part(from: left, in: id, byOwnChoice: false)
      emit(.sessionUpdated(session(record)))
      if !joined.isEmpty { for observer in joinObservers { observer(id, record.kind, joined) } }
    case .ended(let id, let peer, let reason, let others):
      guard var record = archive[id] else { return }
      record.end = .init(time: .now, by: peer, reason: reason, members: others)
      archive.keep(record)
      part(from: others, in: id, byOwnChoice: peer == settings.current.id)
      emit(.sessionEnded(session(record)))
    }
  }

  private func part(from others: [PeerID], in id: SessionID, byOwnChoice: Bool) {
    company.part(from: others, in: id, theyLeft: !byOwnChoice)
    company.follow(book)
    for peer in others { announce(company.parting(from: peer, in: id)) }
  }

  private func cutOff(_ peer: PeerID) {
    for id in book.sessions(with: peer) + company.sessionsBeingLeft(with: peer) {
      repeatParting(from: peer, in: id)
    }
    if let pair = book.pair(with: peer) { decide { $0.leave(pair) } }
  }

  private func announce(_ parting: Parting) {
    for observer in partingObservers { observer(parting) }
  }

  /// A session shows its members' names, states and routes, so it changes with them.
  private func showChange(from before: Peer?, to peer: Peer) {
    guard !company.isFollowing,
      (before?.name, before?.state, before?.route) != (peer.name, peer.state, peer.route)
    else { return }
    for id in book.sessions(with: peer.id) {
      if let record = archive[id] { emit(.sessionUpdated(session(record))) }
    }
  }

  private func session(_ record: SessionRecord) -> Session {
    Session(
      id: record.id, kind: record.kind, name: record.name,
      state: record.end == nil ? .open : .ended,
      endedBy: record.end?.by, endedAt: record.end?.time, endReason: record.end?.reason,
      createdAt: record.createdAt,
      members: (record.end?.members ?? book.others(in: record.id)).map(peers.member))
  }
}
