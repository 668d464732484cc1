import EarshotDomain
import EarshotEngine
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotStore

/// Carries out what `SessionBook` decides: sends rosters, stores them, and records in the
/// `SessionRegistry` who is in which session.
@Network
final class RosterSync {
  /// These peers have come to share the session with this gateway.
  struct Join {
    let session: SessionID
    let kind: Session.Kind
    let app: AppName?
    let peers: [PeerID]
  }

  private(set) var book: SessionBook

  private let context: DriverContext
  private let transport: any Transport
  private let report: @Network (Join) -> Void
  private let cache: RosterCache
  private var savedDepartures: [Departure]

  init(
    _ context: DriverContext, transport: any Transport, report: @escaping @Network (Join) -> Void
  )
    async throws(Failure)
  {
    self.context = context
    self.transport = transport
    self.report = report
    let unused = EventChannel<SessionID>()
    cache = RosterCache(context, reportUnused: unused.send)
    book = SessionBook(crypto: context.key, random: context.runtime.randomBytes)
    savedDepartures = try await context.database.read {
      try RosterTable(connection: $0).recentDepartures()
    }
    book.restore(recentDepartures: savedDepartures)
    unused.connect { [weak self] in
      if self?.book.open.contains($0) == false { self?.book.erase($0) }
    }

    for session in context.sessions.all {
      let roster = try await cache.roster(of: session)
      rememberPeers(of: roster)
      // A session without a roster is another driver's.
      guard session.state == .open, !roster.entries.isEmpty else { continue }
      book.restore(roster, isOpen: true)
      context.sessions.restoreMembers(book.others(in: session.id), of: session.id)
    }
  }

  func createGroup(
    named name: DisplayName?, hosting: Hosting?, history: Session.History, for app: AppName?
  ) -> SessionID {
    let terms = GroupTerms(host: hosting?.host, history: history)
    var roster = book.makeRoster(.group, in: app, terms: terms, as: context.settings.current.name)
    if let hosting { roster.sign(hosting, at: context.runtime.date.milliseconds) }
    change { $0.begin(roster, named: name) }
    return roster.session
  }

  /// `acceptedInvitations` gives those into a session that await their inviter's confirmation.
  func receive(
    _ update: RosterUpdate, from peer: PeerID,
    acceptedInvitations: @escaping @Network (SessionID) -> [Negotiation]
  ) {
    let id = update.session
    context.sessions.confirm(id, by: peer)
    func merge() {
      if context.sessions[id] != nil { cache.noteUse(of: id) }
      let accepted = acceptedInvitations(id)
      change { $0.receive(update, from: peer, accepted: accepted) }
    }
    // A rejoin must not wait for the database, since messages may follow. It brings the whole roster.
    guard book.rosters[id] == nil, let session = context.sessions[id],
      acceptedInvitations(id).isEmpty,
      !cache.isBusy
    else { return merge() }
    cache.loadRoster(of: session) { [self] roster in
      if context.sessions[id] != nil, book.rosters[id] == nil, !roster.entries.isEmpty {
        book.restore(roster, isOpen: false)
      }
      merge()
    }
  }

  /// Changes the book, and carries out its effects.
  @discardableResult
  func change<Result>(_ edit: (inout SessionBook) -> Result) -> Result {
    let result = edit(&book)
    if book.recentDepartures != savedDepartures { saveDepartures() }
    var unsaved: Set<SessionID> = []
    while let effect = book.effects.popFirst() { carryOut(effect, unsaved: &unsaved) }
    for id in unsaved.sorted() { rows(of: id).map { context.sessions.save(rows: $0, of: id) } }
    return result
  }

  /// `unsaved` holds the sessions with new roster entries that no `setMembers` or `end` has saved.
  private func carryOut(_ effect: SessionBook.Effect, unsaved: inout Set<SessionID>) {
    switch effect {
    case .send(let update, let peer):
      let capabilities = transport.capabilities(of: peer) ?? []
      guard capabilities.isSuperset(of: update.terms.requiredCapabilities) else { return }
      transport.send(update, to: peer)
    case .grew(let id):
      unsaved.insert(id)
      // A peer in `Roster.surplus` must be able to link, to learn that the group is full. And a
      // shared history may hold messages of a peer that joined and left while this gateway was
      // away.
      if let roster = book.rosters[id], !roster.surplus.isEmpty || roster.terms.sharesHistory {
        rememberPeers(of: roster)
      }
    case .opened(let id, let name):
      guard let roster = book.rosters[id] else { return }
      rememberPeers(of: roster)
      let others = book.others(in: id)
      screen(others, in: roster)
      context.sessions.open(
        id, kind: roster.kind, name: name, app: roster.app, hosting: roster.hosting,
        history: roster.terms.history, members: others, rows: rows(of: id))
      report(Join(session: id, kind: roster.kind, app: roster.app, peers: others))
    case .changed(let id, let joined, let removed):
      guard let roster = book.rosters[id] else { return }
      unsaved.remove(id)
      rememberPeers(of: roster)
      screen(joined, in: roster)
      context.sessions.setMembers(
        book.others(in: id), removed: removed, hosting: roster.hosting, of: id, rows: rows(of: id))
      if !joined.isEmpty {
        report(Join(session: id, kind: roster.kind, app: roster.app, peers: joined))
      }
    case .ended(let id, let leaver, let reason):
      unsaved.remove(id)
      book.rosters[id].map(applyLastDecisions)
      context.sessions.end(id, by: leaver, reason: reason, rows: rows(of: id))
    case .removed(let id):
      unsaved.remove(id)
      context.sessions.end(
        id, by: context.settings.current.id, reason: .lost, isRemoval: true, rows: rows(of: id))
    }
  }

  /// A member that was away gets the host's last removals and rules together with the host's
  /// departure. They are applied before the session ends, since they govern its leaving grace.
  private func applyLastDecisions(of roster: Roster) {
    guard let hosting = roster.hosting, let session = context.sessions[roster.session] else {
      return
    }
    let members = session.members.map(\.id)
    let removed = members.filter(roster.hasRemoved)
    guard !removed.isEmpty || hosting.talk != session.talk else { return }
    context.sessions.setMembers(
      members.filter { !removed.contains($0) }, removed: removed, hosting: hosting, of: session.id)
  }

  /// The write that stores the roster as it stands now.
  private func rows(of id: SessionID) -> Database.Work<Void>? {
    guard let roster = book.rosters[id] else { return nil }
    cache.noteUse(of: id)
    return { [entries = roster.entries, rules = roster.rules] in
      let table = RosterTable(connection: $0)
      try table.save(entries, of: id)
      if let rules { try table.save(rules, of: id) }
    }
  }

  private func saveDepartures() {
    savedDepartures = book.recentDepartures
    context.database.write { [savedDepartures] in
      try RosterTable(connection: $0).save(recentDepartures: savedDepartures)
    } then: { [self] in
      context.retries.retryIfRefused($0, saving: "a departure", saveLatest: saveDepartures)
    }
  }

  private func screen(_ newcomers: [PeerID], in roster: Roster) {
    for peer in newcomers {
      context.policy.screen(peer, sponsors: roster.sponsors(of: peer), app: roster.app)
    }
  }

  private func rememberPeers(of roster: Roster) {
    for membership in roster.memberships where membership.peer != context.settings.current.id {
      context.peers.remember(membership.peer, as: membership.admission.name)
    }
  }
}
