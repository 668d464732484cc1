import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Keeps each shared history alike with those of the linked members: it carries out what the group's
/// `HistoryBook` decides, and answers members' requests.
@Network
final class HistorySync {
  private final class Group {
    var book = HistoryBook()
    var isOpen = true
    /// The access that each partner had when it was added to `book`.
    var access: [PeerID: HistoryAccess] = [:]
    let timer: OneShotTimer

    init(_ runtime: Runtime) { timer = OneShotTimer(runtime) }
  }

  private let context: EngineContext
  private let peers: PeerRegistry
  private let sessions: SessionRegistry
  private let store: HistoryStore
  private let fetcher: HistoryFetcher
  private let driver: any PrimaryDriver
  private var groups: [SessionID: Group] = [:]
  /// How many pages are being read for each flow.
  private var reads = Tally<Flow>()

  init(
    _ context: EngineContext, peers: PeerRegistry, sessions: SessionRegistry, store: HistoryStore,
    drivers: Drivers
  ) {
    self.context = context
    self.peers = peers
    self.sessions = sessions
    self.store = store
    driver = drivers.primary
    fetcher = HistoryFetcher(
      context, peers: peers, sessions: sessions, store: store, drivers: drivers)
  }

  /// Takes up what the last run left undone.
  func resume() {
    for record in sessions.store.all where record.history == .shared {
      store.markDeliveries(in: record.id)
      membersChanged(in: record.id)
    }
  }

  // MARK: What the engine reports

  func membersChanged(in session: SessionID) {
    guard let record = sessions.store[session], record.history == .shared else { return }
    if record.end == nil {
      if groups[session]?.isOpen != true { open(session) }
      store.releaseWithheld(in: session)
    }
    guard let group = groups[session] else { return }
    group.isOpen = record.end == nil
    for peer in Set(record.members).union(group.access.keys).sorted() { review(peer, in: session) }
  }

  /// The link is new, or gone.
  func linkChanged(to peer: PeerID) {
    fetcher.linkChanged(to: peer)
    for session in groups.keys.sorted() { review(peer, in: session, isNewLink: true) }
  }

  func blockChanged(of peer: PeerID) {
    for session in groups.keys.sorted() { review(peer, in: session) }
  }

  func logGrew(in session: SessionID, owesAcknowledgement: Bool) {
    change(session) { book, now in
      book.logGrew(at: now)
      if owesAcknowledgement { book.oweAcknowledgement(at: now) }
    }
  }

  func forget(_ session: SessionID) { groups[session] = nil }

  func receive(_ notice: HistoryNotice, from peer: PeerID) {
    switch notice {
    case .summary(let summary): change(summary.session) { $0.receive(summary, from: peer, at: $1) }
    case .request(let request): answer(request, from: peer)
    case .page(let page): fetcher.receive(page, from: peer)
    }
  }

  // MARK: The book

  private func open(_ session: SessionID) {
    groups[session] = Group(context.runtime)
    context.retries.write("the start of a shared history") {
      try HistoryTable(connection: $0, session: session).dropRemainsOfErasure()
      return try HistoryMemberTable(connection: $0, session: session).owed()
    } then: { [self] owed in
      if !owed.isEmpty { change(session) { $0.oweAcknowledgement(at: $1) } }
    }
  }

  /// A partner whose access has changed starts afresh, since it may have been refused something.
  private func review(_ peer: PeerID, in session: SessionID, isNewLink: Bool = false) {
    guard let group = groups[session] else { return }
    let access = sessions.access.history(with: peer, in: session)
    guard peers.isLinked(peer), access.gives || access.takes else {
      if group.access.removeValue(forKey: peer) != nil {
        change(session) { book, _ in book.remove(peer) }
      }
      return
    }
    if group.access.updateValue(access, forKey: peer) != access || isNewLink {
      change(session) { $0.add(peer, at: $1) }
    }
  }

  private func change(_ session: SessionID, _ edit: (inout HistoryBook, Instant) -> Void) {
    guard let group = groups[session] else { return }
    let now = context.runtime.now
    edit(&group.book, now)
    group.book.advance(to: now)
    if let deadline = group.book.nextDeadline {
      group.timer.set(at: deadline) { [weak self] in self?.change(session) { _, _ in } }
    } else {
      group.timer.cancel()
    }
    while let effect = group.book.effects.popFirst() { carryOut(effect, in: session, group) }
  }

  private func carryOut(_ effect: HistoryBook.Effect, in session: SessionID, _ group: Group) {
    switch effect {
    case .sendSummary(let partners, let isFirst):
      sendSummary(of: session, to: partners, isFirst: isFirst)
    case .fetch(let turn):
      context.runtime.spawn { [self] in
        guard !Task.isCancelled else { return }
        let outcome = await fetcher.run(turn)
        if groups[session] === group { change(session) { $0.finish(turn, as: outcome, at: $1) } }
      }
    case .acknowledge:
      acknowledge(in: session)
    }
  }

  private func sendSummary(of session: SessionID, to partners: [PeerID], isFirst: Bool) {
    // Read in turn with the writes, so that summaries leave in the order in which they were made.
    context.retries.write("a shared history's summary") {
      try HistoryTable(connection: $0, session: session).summary()
    } then: { [self] in
      var summary = $0
      summary.isFirst = isFirst
      for peer in partners where sessions.access.history(with: peer, in: session).gives {
        driver.send(.summary(summary), to: peer)
      }
    }
  }

  /// An author who is linked learns from a summary what has arrived. For one who is not, an empty
  /// entry travels back the way that its messages came.
  private func acknowledge(in session: SessionID) {
    let mayWrite =
      driver.authors(of: session)?.standing(of: context.me) == .admitted
      && context.key.publicKey.count <= HistoryEntry.Seal.limits.keyBytes
    let absent = Set(mayWrite ? sessions.members(of: session) : []).filter {
      !peers.isLinked($0) && !peers.isBlocked($0)
    }
    context.retries.write("an acknowledgement") {
      [key = context.key, now = context.runtime.date.milliseconds] in
      let members = HistoryMemberTable(connection: $0, session: session)
      let isNeeded = try !absent.isDisjoint(with: members.owed())
      if isNeeded {
        try HistoryWriter(connection: $0, session: session, key: key).appendAcknowledgement(at: now)
      }
      try members.clearOwed()
      return isNeeded
    } then: { [self] hasGrown in
      if hasGrown { logGrew(in: session, owesAcknowledgement: false) }
    }
  }

  // MARK: Supplying

  private func answer(_ request: HistoryRequest, from peer: PeerID) {
    var mayGive: Bool { sessions.access.history(with: peer, in: request.session).gives }
    let refusal = HistoryPage(request: request.number, through: nil)
    let nothingYet = HistoryPage(request: request.number, through: request.after)
    guard mayGive else { return driver.send(.page(refusal), to: peer) }
    // An honest member asks for one at a time. A second may be left from a link that was replaced.
    let flow = context.flow(with: peer, in: request.session)
    guard reads[flow] < 2 else { return driver.send(.page(nothingYet), to: peer) }
    reads[flow] += 1
    context.runtime.spawn { [self] in
      var page = nothingYet
      do {
        page = try await context.database.read(HistoryPager(request: request, flow: flow).page)
      } catch {
        Log.error("Cannot read the shared history of \(request.session): \(error)")
      }
      reads[flow] -= 1
      driver.send(.page(mayGive ? page : refusal), to: peer)
    }
  }
}
