import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Takes the shared messages that come straight from their authors, and passes all others on
/// to the `Inbox` or the `UnstoredInbox`.
///
/// A shared message waits for its signature to be verified, and for its parents. What its author has
/// sent into that session since waits behind it, which keeps the author's order.
@Network
final class SharedInbox {
  private enum Arrival {
    case unverified(Envelope, HistoryEntry)
    case stored(Envelope)
    case unstored(Envelope, number: Int64)

    var size: Int {
      switch self {
      case .unverified(_, let entry): entry.size
      case .stored(let envelope), .unstored(let envelope, _): envelope.quotaBytes
      }
    }
  }

  /// What waits in one flow, of one link.
  private final class Backlog {
    /// They come before all of `arrivals`.
    var verified: (session: SessionID, entries: [VerifiedEntry])?
    var arrivals = Queue<Arrival>()
    var bytes = 0
    /// The sessions of all that waits, since the backlog was last empty.
    var sessions: Set<SessionID> = []
    /// How many of `arrivals` are not shared.
    var othersWaiting = 0
    var isBusy = false
    /// It runs while the first of `verified` waits for a parent.
    let parentTimer: OneShotTimer

    init(_ runtime: Runtime) { parentTimer = OneShotTimer(runtime) }
  }

  /// How long a message waits for its parents. After that it is left to `HistorySync`.
  private static let parentTimeout = Duration.seconds(3)
  private static let batchLimit = 64

  private let context: EngineContext
  private let sessions: SessionRegistry
  private let store: HistoryStore
  private let inbox: Inbox
  private let unstored: UnstoredInbox
  private let driver: any PrimaryDriver
  private let verifier: any WorkQueue
  private var backlogs: [Flow: Backlog] = [:]
  /// For each linked author, the sessions in which its messages have hit `parentTimeout`. Until one
  /// finds its parents, none waits.
  private var lagging: [PeerID: Set<SessionID>] = [:]

  init(
    _ context: EngineContext, sessions: SessionRegistry, store: HistoryStore, inbox: Inbox,
    unstored: UnstoredInbox, drivers: Drivers
  ) {
    self.context = context
    self.sessions = sessions
    self.store = store
    self.inbox = inbox
    self.unstored = unstored
    driver = drivers.primary
    verifier = context.runtime.worker(named: "verify-live")
  }

  func receive(_ envelope: Envelope, mode: Message.Mode, from peer: PeerID) {
    if let seal = envelope.seal {
      if let refusal = refusal(of: peer, in: envelope.session) {
        return inbox.refuse(envelope, from: peer, because: refusal)
      }
      hold(
        .unverified(envelope, HistoryEntry(envelope, seal: seal)), of: envelope.session, from: peer)
    } else if mode == .reliable, mustWait(envelope, from: peer) {
      hold(.stored(envelope), of: envelope.session, from: peer)
    } else {
      inbox.receive(envelope, mode: mode, from: peer)
    }
  }

  func receive(unstored envelope: Envelope, number: Int64, from peer: PeerID) {
    guard mustWait(envelope, from: peer) else {
      return unstored.receive(envelope, number: number, from: peer)
    }
    hold(.unstored(envelope, number: number), of: envelope.session, from: peer)
  }

  /// On a new link the peer sends again whatever has no receipt.
  func linkChanged(to peer: PeerID) {
    lagging[peer] = nil
    for flow in backlogs.keys where flow.peer == peer { backlogs[flow] = nil }
  }

  func logGrew(in session: SessionID) {
    let waiting = backlogs.filter { $1.verified?.session == session }
    for (flow, backlog) in waiting.sorted(by: { $0.key < $1.key }) { advance(flow, backlog) }
  }

  // MARK: Holding back

  private func refusal(of peer: PeerID, in session: SessionID) -> Failure? {
    sessions.access.refusal(of: peer, in: session)
      ?? (sessions.store[session]?.history == .shared ? nil : .invalidEntry)
  }

  /// Another session's message may pass shared ones, so that catching up delays no other chat.
  private func mustWait(_ envelope: Envelope, from peer: PeerID) -> Bool {
    guard !backlogs.isEmpty, let backlog = backlogs[context.flow(with: peer, in: envelope.session)]
    else {
      return false
    }
    return backlog.othersWaiting > 0 || backlog.sessions.contains(envelope.session)
  }

  private func hold(_ arrival: Arrival, of session: SessionID, from peer: PeerID) {
    let flow = context.flow(with: peer, in: session)
    let backlog = backlogs[flow] ?? Backlog(context.runtime)
    backlogs[flow] = backlog
    backlog.bytes += arrival.size
    guard backlog.bytes <= Inbox.uncommittedLimit else {
      backlogs[flow] = nil
      return driver.disconnect(peer, because: .protocolViolation(FormatError.outrunsReceipts))
    }
    backlog.arrivals.append(arrival)
    if case .unverified = arrival {
      backlog.sessions.insert(session)
    } else {
      backlog.othersWaiting += 1
    }
    if backlog.verified == nil { advance(flow, backlog) }
  }

  private func advance(_ flow: Flow, _ backlog: Backlog) {
    while backlogs[flow] === backlog, !backlog.isBusy {
      if let (session, entries) = backlog.verified {
        return commit(entries, of: session, flow, backlog)
      }
      guard let arrival = backlog.arrivals.first else {
        backlogs[flow] = nil
        return
      }
      if case .unverified(let envelope, _) = arrival {
        return verifyNext(of: envelope.session, flow, backlog)
      }
      _ = backlog.arrivals.popFirst()
      backlog.bytes -= arrival.size
      backlog.othersWaiting -= 1
      switch arrival {
      case .stored(let envelope): inbox.receive(envelope, mode: .reliable, from: flow.peer)
      case .unstored(let envelope, let number):
        unstored.receive(envelope, number: number, from: flow.peer)
      case .unverified: break
      }
    }
  }

  // MARK: Verifying and storing

  private func verifyNext(of session: SessionID, _ flow: Flow, _ backlog: Backlog) {
    var batch: [(id: MessageID, entry: HistoryEntry)] = []
    var bytes = 0
    while batch.count < Self.batchLimit, bytes < HistoryPage.byteLimit,
      case .unverified(let envelope, let entry)? = backlog.arrivals.first,
      envelope.session == session
    {
      _ = backlog.arrivals.popFirst()
      batch.append((envelope.id, entry))
      bytes += entry.size
    }
    backlog.isBusy = true
    context.runtime.spawn { [self, batch] in
      let verified = await verifier.run { [key = context.key] in
        VerifiedEntry.verify(batch.map(\.entry), in: session, using: key)
      }
      backlog.isBusy = false
      let genuine = zip(verified, batch).prefix { $0.id == $1.id && $0.author == flow.peer }.map(
        \.0)
      for (id, entry) in batch.dropFirst(genuine.count) {
        backlog.bytes -= entry.size
        driver.acknowledge(id, refusal: .invalidEntry, to: flow.peer)
      }
      if !genuine.isEmpty { backlog.verified = (session, genuine) }
      advance(flow, backlog)
    }
  }

  private func commit(
    _ entries: [VerifiedEntry], of session: SessionID, _ flow: Flow, _ backlog: Backlog
  ) {
    if let refusal = refusal(of: flow.peer, in: session) {
      answer(entries.count, refusal: refusal, flow, backlog)
      return advance(flow, backlog)
    }
    backlog.isBusy = true
    unstored.reserveSlot(in: flow)
    store.take(entries, of: session, from: flow.peer) { [self] result, announce in
      unstored.fillSlot(in: flow, announce)
      backlog.isBusy = false
      let taken = result?.taken ?? 0
      answer(taken, refusal: nil, flow, backlog)
      if result?.hasGrown == true { lagging[flow.peer]?.remove(session) }
      if result?.obstacle == .missingParent, lagging[flow.peer]?.contains(session) != true {
        return waitForParents(in: session, flow, backlog)
      }
      let cause: Failure = result?.obstacle == .invalid ? .invalidEntry : .deferred
      answer(entries.count - taken, refusal: cause, flow, backlog)
      advance(flow, backlog)
    }
  }

  private func waitForParents(in session: SessionID, _ flow: Flow, _ backlog: Backlog) {
    guard !backlog.parentTimer.isSet, backlogs[flow] === backlog else { return }
    backlog.parentTimer.set(after: Self.parentTimeout) { [weak self, weak backlog] in
      guard let self, let backlog, backlogs[flow] === backlog else { return }
      lagging[flow.peer, default: []].insert(session)
      advance(flow, backlog)
    }
  }

  /// Sends the receipts of the first `count` of the verified messages, and drops them.
  private func answer(_ count: Int, refusal: Failure?, _ flow: Flow, _ backlog: Backlog) {
    guard count > 0, let (session, entries) = backlog.verified else { return }
    backlog.parentTimer.cancel()
    backlog.verified = count < entries.count ? (session, Array(entries.dropFirst(count))) : nil
    for verified in entries.prefix(count) {
      backlog.bytes -= verified.entry.size
      driver.acknowledge(verified.id, refusal: refusal, to: flow.peer)
    }
  }
}

extension Failure {
  fileprivate static let invalidEntry = Failure(
    "refused", "The message is no valid part of the session's shared history.")
}
