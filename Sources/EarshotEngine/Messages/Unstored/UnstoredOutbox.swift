import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import FoundationEssentials

/// Carries messages with `store: false` from memory, until each has a receipt or fails.
///
/// On a new link it sends again what has no receipt, and the `UnstoredInbox` drops the repeats.
/// That needs the same process at both ends, so a restart of either fails what is queued.
@Network
final class UnstoredOutbox: ExpiringWork {
  private typealias Item = UnstoredQueue.Item

  /// How long a full queue holds its sender: longer than a receiver waits for a stalled reader.
  private static let roomTimeout = Duration.seconds(90)
  /// The same without a link: long enough for a change of route.
  private static let reconnectTimeout = Duration.seconds(10)
  /// A check of the deadlines visits each message, so the more there are, the rarer it is.
  private static let pausePerMessage = Duration.microseconds(100)

  private let context: EngineContext
  private let peers: PeerRegistry
  private let sessions: SessionRegistry
  private let driver: any PrimaryDriver
  private let timer: DateTimer
  private let room: Waiters<Flow>
  private var queues: [Flow: UnstoredQueue] = [:]
  private var histories: [AppName?: UnstoredHistory] = [:]
  private var lastNumber: Int64 = 0
  private var noCheckBefore = Date.distantPast
  private var isStopped = false

  init(_ context: EngineContext, peers: PeerRegistry, sessions: SessionRegistry, drivers: Drivers) {
    self.context = context
    self.peers = peers
    self.sessions = sessions
    driver = drivers.primary
    timer = DateTimer(context.runtime)
    room = Waiters(context.runtime)
  }

  var flows: [Flow] { Array(queues.keys) }

  var hasFullQueue: Bool { queues.values.contains { $0.isFull } }

  /// It searches, since callers seldom ask and an index would slow every send.
  func message(_ id: MessageID) -> Message? {
    let sends =
      histories.values.flatMap(\.sends.elements) + queues.values.flatMap(\.items).map(\.sent)
    return sends.first { $0.envelope.id == id }?.message
  }

  /// If the queue is still full afterwards, the next delivery in this flow fails.
  func waitForRoom(in flow: Flow) async {
    let end = context.runtime.now + Self.roomTimeout
    while let queue = queues[flow], queue.isFull, !Task.isCancelled {
      let reconnectEnd = queue.linkLostAt.map { $0 + Self.reconnectTimeout }
      let left = min(end, reconnectEnd ?? end) - context.runtime.now
      guard left > .zero else { return }
      await room.wait(for: flow, atMost: left)
    }
  }

  /// `barrier` is the position of the latest stored message, which this one must not overtake.
  func send(_ envelope: Envelope, to recipients: [PeerID], of app: AppName?, behind barrier: Int64)
    -> Message
  {
    let queues = recipients.map { queue(of: Flow($0, app)) }
    let deliveries = queues.map {
      DeliveryTable.Delivery(to: $0.flow.peer, unless: reasonNotToSend(in: $0))
    }
    var message = Message(
      envelope, from: context.me, mode: .reliable, isStored: false, receivedAt: nil)
    message.setDeliveries(deliveries)
    lastNumber += 1
    let sent = UnstoredSend(number: lastNumber, envelope, behind: barrier, as: message)
    context.journal.announce(.messageSent(message), to: app)
    if deliveries.allSatisfy({ $0.state != .queued }) { history(of: app).add(sent) }
    for (queue, delivery) in zip(queues, deliveries) where delivery.state == .queued {
      let item = Item(sent)
      if queue.linkLostAt != nil {
        item.absenceDeadline = context.runningTime + Limits.unstoredAbsence
      }
      let isNext = queue.first == nil
      queue.append(item)
      if item.absenceDeadline != nil || envelope.expiresAt != nil { watchDeadlines(of: [item]) }
      if isNext { context.report(.unstoredQueueChanged(queue.flow)) }
    }
    return message
  }

  private func reasonNotToSend(in queue: UnstoredQueue) -> Failure? {
    if isStopped { return .senderStopped }
    if queue.isFull { return .queueFull }
    let peer = queue.flow.peer
    return sessions.access.reasonNotToSend(to: peer)
      ?? (driver.lacksUnstoredMessages(peer) ? .tooOldToNotStore : nil)
  }

  private func queue(of flow: Flow) -> UnstoredQueue {
    if let queue = queues[flow] { return queue }
    let queue = UnstoredQueue(
      flow, linkLostAt: peers.isLinked(flow.peer) ? nil : context.runtime.now)
    queues[flow] = queue
    return queue
  }

  private func history(of app: AppName?) -> UnstoredHistory {
    if let history = histories[app] { return history }
    let history = UnstoredHistory()
    histories[app] = history
    return history
  }

  private func queues(to peer: PeerID? = nil) -> [UnstoredQueue] {
    queues.values.filter { peer == nil || $0.flow.peer == peer }.sorted { $0.flow < $1.flow }
  }

  // MARK: For the `Outbox`, which keeps the order of both kinds

  /// The stored messages past this position must wait for an unstored one. Nil if none must.
  func barrier(in flow: Flow) -> Int64? { queues[flow]?.first?.sent.barrier }

  /// Call it with a link, on which the stored messages up to `storedCursor` have been sent.
  func transmit(in flow: Flow, behind storedCursor: Int64) {
    guard let queue = queues[flow] else { return }
    while let sent = queue.takeNext(behind: storedCursor, at: context.runtime.now) {
      driver.send(unstored: sent.envelope, number: sent.number, to: flow.peer)
    }
  }

  // MARK: What peers do

  func receiveReceipts(for numbers: [Int64], refusal: Failure?, from peer: PeerID) {
    let now = context.runtime.now
    for queue in queues(to: peer) {
      for number in numbers {
        guard let item = queue.settle(number, at: now), !item.hasFailed || refusal == nil else {
          continue
        }
        let error = refusal.map {
          sessions.access.cause(of: $0, by: peer, in: item.sent.envelope.session)
        }
        settle(item, in: queue.flow, error)
      }
      changed(queue)
    }
  }

  /// Call it before the `Outbox` hears of the link.
  func linkUp(to peer: PeerID) {
    var cause: Failure? = peers.hasRestarted(peer) ? .recipientRestarted : nil
    if driver.lacksUnstoredMessages(peer) { cause = .tooOldToNotStore }
    for queue in queues(to: peer) {
      for item in queue.items where !item.hasFailed {
        if let cause = cause ?? overdueCause(of: item) { settle(item, in: queue.flow, cause) }
        item.absenceDeadline = nil
      }
      queue.linkLostAt = nil
      queue.rewind()
      room.wake(queue.flow)
    }
  }

  func linkDown(to peer: PeerID) {
    let deadline = context.runningTime + Limits.unstoredAbsence
    for queue in queues(to: peer) where queue.linkLostAt == nil {
      queue.linkLostAt = context.runtime.now
      queue.rewind()
      for item in queue.items { item.absenceDeadline = deadline }
      watchDeadlines(of: queue.items)
      changed(queue)
    }
  }

  // MARK: Failing

  func bringForward(to drain: DrainDeadline) {
    for queue in queues(to: drain.peer) {
      for item in queue.items where item.sent.envelope.session == drain.session {
        if item.drain.map({ drain.time < $0.time }) ?? true { item.drain = drain }
      }
    }
  }

  /// Always returns nil, and sets `timer` for the next deadline instead. Leaving that to the
  /// `DeadlineScheduler` would cost a database write for each check.
  @discardableResult
  func failOverdue() -> RunningTime? {
    let (date, now) = (context.runtime.date, context.runningTime)
    failAll { overdueCause(of: $0, at: date, now) }
    let left = queues.values.flatMap(\.items).filter { !$0.hasFailed }
    noCheckBefore = date + min(Self.pausePerMessage * left.count, .seconds(1))
    watchDeadlines(of: left)
    return nil
  }

  /// Nothing is queued afterwards.
  func stop() {
    isStopped = true
    failAll { _ in .senderStopped }
  }

  func forgetAll(in session: SessionID) {
    failAll { $0.sent.envelope.session == session ? .sessionLeft : nil }
    histories[context.sessionApps[session]]?.remove(in: session)
  }

  private func failAll(by cause: (Item) -> Failure?) {
    for queue in queues() {
      for item in queue.items where !item.hasFailed {
        if let cause = cause(item) { settle(item, in: queue.flow, cause) }
      }
      queue.removeFailed()
      changed(queue)
    }
  }

  private func overdueCause(of item: Item) -> Failure? {
    overdueCause(of: item, at: context.runtime.date, context.runningTime)
  }

  private func overdueCause(of item: Item, at date: Date, _ now: RunningTime) -> Failure? {
    if item.sent.envelope.hasExpired(at: date) { return .expired }
    if let drain = item.drain, drain.time <= now { return drain.cause }
    return item.absenceDeadline.map { $0 <= now } == true ? .absentWhileUnstored : nil
  }

  private func watchDeadlines(of items: [Item]) {
    let waits = [items.compactMap(\.absenceDeadline).min(), items.compactMap(\.drain?.time).min()]
    let dates =
      waits.map { $0.map { context.runtime.date + ($0 - context.runningTime) } }
      + [items.compactMap(\.sent.envelope.expiresAt).min().map(Date.init(milliseconds:))]
    guard let due = dates.compactMap(\.self).min() else { return }
    timer.fire(by: max(due, noCheckBefore)) { [weak self] in self?.failOverdue() }
  }

  /// A receipt that comes late turns a failure into a delivery.
  private func settle(_ item: Item, in flow: Flow, _ error: Failure?) {
    let (sent, wasQueued) = (item.sent, !item.hasFailed)
    item.hasFailed = error != nil
    sent.message.delivery?[flow.peer] = error == nil ? .delivered : .failed
    if error != nil || !wasQueued { sent.message.errors?[flow.peer] = error }
    if wasQueued, sent.message.isSettled { history(of: flow.app).add(sent) }
    context.report(.deliveryChanged(sent.message))
  }

  private func changed(_ queue: UnstoredQueue) {
    if queue.count == 0, queue.linkLostAt != nil { queues[queue.flow] = nil }
    room.wake(queue.flow)
    context.report(.unstoredQueueChanged(queue.flow))
  }
}

extension Failure {
  fileprivate static let queueFull = Failure(
    "outbox_full",
    "Too many unstored messages already wait for the recipient. Send it again once it takes them.")
  fileprivate static let tooOldToNotStore = tooOld(for: "messages that are not stored")
  fileprivate static let absentWhileUnstored = Failure(
    "recipient_absent",
    "There was no link for 30 s, and the message is not stored. Send it again once there is one.")
  fileprivate static let recipientRestarted = Failure(
    "peer_restarted",
    "The recipient's gateway has restarted, and the message is not stored. Send it again.")
  fileprivate static let senderStopped = Failure(
    Failure.shutDown.code, "This gateway is stopping, and the message is not stored. Send it again."
  )
}
