import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore

/// Which sessions there are and who is in them. Drivers decide that, and record it here.
///
/// `rows`, where a method takes them, are the driver's own, and are committed with the change.
@Network
package final class SessionRegistry {
  let store: SessionStore

  private let context: EngineContext
  private let peers: PeerRegistry
  private let links: MemberLinkKeeper
  private let presenter: SessionPresenter
  /// For each peer, the shared sessions that it has not mentioned since its link came up.
  private var unconfirmed: [PeerID: Set<SessionID>] = [:]

  init(_ context: EngineContext, peers: PeerRegistry) async throws(Failure) {
    self.context = context
    self.peers = peers
    store = try await SessionStore(context)
    presenter = SessionPresenter(context, peers: peers, store: store)
    links = MemberLinkKeeper(context, peers: peers, graces: store.all.flatMap(\.graces))
    updateLinks()
  }

  // MARK: For drivers

  /// Every session, oldest first.
  package var all: [Session] { store.all.map(session) }

  package subscript(id: SessionID) -> Session? { store[id].map(session) }

  /// Sets the members of an open session at the gateway's start, and tells nobody.
  package func restoreMembers(_ members: [PeerID], of id: SessionID) {
    guard var record = store[id], record.members != members else { return }
    record.members = members
    store.put(record)
    updateLinks()
  }

  /// This gateway is in the session: for the first time, or again.
  package func open(
    _ id: SessionID, kind: Session.Kind, name: DisplayName?, app: AppName? = nil,
    hosting: Hosting? = nil, history: Session.History = .own, members: [PeerID],
    rows: Database.Work<Void>? = nil
  ) {
    let record = SessionRecord(
      id: id, kind: kind, name: name, createdAt: store[id]?.createdAt ?? context.runtime.date,
      app: app, hosting: hosting, history: history, members: members)
    change(to: record, rows: rows, announcedAs: Event.sessionOpened)
  }

  /// Those who have left get a grace. Those whom the host has `removed` get none.
  package func setMembers(
    _ members: [PeerID], removed: [PeerID] = [], hosting: Hosting? = nil, of id: SessionID,
    rows: Database.Work<Void>? = nil
  ) {
    guard var record = store[id] else { return }
    let left = record.members.filter { !members.contains($0) && !removed.contains($0) }
    let wasAllowed = record.members.filter { access.mayTalk(with: $0, under: record.hosting) }
    let silenced = wasAllowed.filter { !access.mayTalk(with: $0, under: hosting) }
    (record.members, record.hosting) = (members, hosting)
    links.beginGrace(with: left, in: id, peerLeft: true)
    links.endGrace(with: removed, in: id)
    let drains =
      left.map { links.drainDeadline(for: $0, in: id) }
      + removed.map { DrainDeadline.now(for: $0, in: id, cause: .memberRemoved) }
      + silenced.map { DrainDeadline.now(for: $0, in: id, cause: .mayAddressOnlyHost) }
    change(to: record, rows: rows, drains: drains, announcedAs: Event.sessionUpdated)
  }

  /// The session is over for this gateway, because `leaver` has left it, or has been removed.
  package func end(
    _ id: SessionID, by leaver: PeerID, reason: Session.EndReason, isRemoval: Bool = false,
    rows: Database.Work<Void>? = nil
  ) {
    guard var record = store[id] else { return }
    record.end = .init(time: context.runtime.date, by: leaver, reason: reason, isRemoval: isRemoval)
    let drains: [DrainDeadline]
    if isRemoval {
      drains = record.members.map {
        DrainDeadline.now(for: $0, in: id, cause: .removedHere)
      }
    } else {
      links.beginGrace(with: record.members, in: id, peerLeft: leaver != context.me)
      drains = record.members.map { links.drainDeadline(for: $0, in: id) }
    }
    change(to: record, rows: rows, drains: drains, announcedAs: Event.sessionEnded)
  }

  /// For a protocol in which a member names its open sessions first on each new link.
  package func awaitConfirmations(from peer: PeerID) {
    let shared = sessions(with: peer)
    unconfirmed[peer] = shared.isEmpty ? nil : Set(shared)
  }

  package func confirm(_ id: SessionID, by peer: PeerID) { unconfirmed[peer]?.remove(id) }

  package func setNeighbours(_ lists: [PeerID: [PeerID]], in id: SessionID) {
    presenter.setNeighbours(lists, in: id)
  }

  /// Those who have left the session so recently that what they had queued is still accepted.
  package func drainingLeavers(of id: SessionID) -> [PeerID] {
    links.graces.filter { $0.session == id && $0.peerLeft }.map(\.peer)
  }

  /// For a change in the driver's rows alone.
  package func save(rows: @escaping Database.Work<Void>, of id: SessionID) {
    store.save(id, with: rows)
  }

  private func change(
    to record: SessionRecord, rows: Database.Work<Void>?, drains: [DrainDeadline] = [],
    announcedAs event: (Session) -> Event
  ) {
    var record = record
    // Work that ends at once is stored as a grace of no length, for `resumeDrains`.
    record.graces =
      links.graces.filter { $0.session == record.id }
      + drains.filter { $0.time == .zero }.compactMap(\.peer).map {
        Grace(peer: $0, session: record.id, peerLeft: false, until: .zero)
      }
    if record.end != nil { presenter.forgetNeighbours(in: record.id) }
    store.put(record)
    updateLinks()
    // Saved before anyone hears of it, since what they then store refers to the session's row.
    store.save(record.id, with: rows)
    for drain in drains { context.report(.drainBegan(drain)) }
    context.emit(event(session(record)))
    context.report(.membersChanged(record.id))
    if record.hosting?.host == context.me { context.report(.hostedGroupChanged) }
  }

  private func updateLinks() {
    let memberships = store.open.flatMap { id in
      members(of: id).map { ($0, Set([store[id]?.app])) }
    }
    links.setMembers(Dictionary(memberships) { $0.union($1) })
  }

  // MARK: Membership

  var access: SessionAccess {
    SessionAccess(context: context, registry: self, peers: peers, links: links)
  }

  func isUnconfirmed(_ id: SessionID, by peer: PeerID) -> Bool {
    unconfirmed[peer]?.contains(id) == true
  }

  func isOpen(_ id: SessionID) -> Bool { store.open.contains(id) }

  /// The other members of an open session; none once it has ended.
  func members(of id: SessionID) -> [PeerID] { isOpen(id) ? store[id]?.members ?? [] : [] }

  /// Those of one app, or for nil of the owner.
  func sessions(with peer: PeerID, of app: AppName?) -> [SessionID] {
    sessions(with: peer).filter { store[$0]?.app == app }
  }

  func sessions(with peer: PeerID) -> [SessionID] {
    store.open.filter { members(of: $0).contains(peer) }.sorted()
  }

  package func pair(with peer: PeerID, of app: AppName? = nil) -> SessionID? {
    sessions(with: peer, of: app).first { store[$0]?.kind == .pair }
  }

  func record(_ id: String) throws(Failure) -> SessionRecord {
    guard let record = SessionID(typed: id).flatMap({ store[$0] }) else {
      throw .unknown("session", id)
    }
    return record
  }

  func openRecord(_ id: String) throws(Failure) -> SessionRecord {
    let record = try record(id)
    guard record.end == nil else {
      throw Failure("session_ended", "The session has ended. Invite the peer into a new one.")
    }
    return record
  }

  func isHost(of id: SessionID) -> Bool { store[id]?.hosting?.host == context.me }

  // MARK: Leaving

  /// Sets the deadline of unfinished work with `peer`, if it has left the session, is blocked or may
  /// not be addressed. Call it after making a transfer too, in case the peer has left meanwhile.
  func drainIfGone(_ peer: PeerID, from id: SessionID) {
    if peers.isBlocked(peer) {
      context.report(.drainBegan(.now(for: peer, in: id, cause: .blockedHere)))
    } else if !members(of: id).contains(peer) {
      context.report(.drainBegan(links.drainDeadline(for: peer, in: id)))
    } else if !access.mayTalk(with: peer, under: store[id]?.hosting) {
      context.report(.drainBegan(.now(for: peer, in: id, cause: .mayAddressOnlyHost)))
    }
  }

  /// A crash may have come between the saving of a leave and that of the deadlines which follow.
  func resumeDrains() {
    for grace in links.graces + store.all.flatMap(\.graces).filter({ $0.until == .zero }) {
      drainIfGone(grace.peer, from: grace.session)
    }
  }

  func drainAllSessions(with peer: PeerID) {
    for id in sessions(with: peer) + links.sessionsInGrace(with: peer) {
      drainIfGone(peer, from: id)
    }
  }

  // MARK: As callers see it

  func session(_ record: SessionRecord) -> Session { presenter.session(record) }

  func memberChanged(from before: Peer?, to peer: Peer, for app: AppName?) {
    guard let before, !links.isUpdatingPeers, !SessionPresenter.looksAlike(before, peer) else {
      return
    }
    sessions(with: peer.id, of: app).forEach(presenter.announceMemberChange)
  }

  /// The session, once it is on disk as it stands now.
  func saved(_ id: SessionID) async throws(Failure) -> Session {
    try await withCheckedContinuation { continuation in
      store.save(id, then: { continuation.resume(returning: $0) })
    }.get()
    return session(try record(id.rawValue))
  }
}
