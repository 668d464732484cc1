import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import FoundationEssentials

/// Carries committed messages to their recipients, in order, until each has a receipt or fails.
///
/// It also says when those of the `UnstoredOutbox` may go, so that both kinds keep one order.
@Network
final class Outbox: ExpiringWork {
  /// The sending of one flow over one link.
  private final class Channel {
    var window = SendWindow()
    /// Nil for the owner, whose messages may fill the link.
    var congestion: CongestionWindow?
    var isReading = false
  }

  /// The position of the latest message that has been committed.
  private(set) var lastPosition: Int64

  private let context: EngineContext
  private let sessions: SessionRegistry
  private let drivers: Drivers
  private let unstored: UnstoredOutbox
  private let expiry: DateTimer
  /// It has an entry for each peer with a link.
  private var channels: [PeerID: [AppName?: Channel]] = [:]
  private var queuedBytes: [Flow: Int] = [:]
  /// Whether `queuedBytes` includes what earlier runs have left.
  private var isCounted = false
  /// How many of the outbox's writes wait for a retry. Until there are none, the table may list
  /// messages as queued that are not, so no backlog is read from it.
  private var refusedWrites = 0

  init(
    _ context: EngineContext, sessions: SessionRegistry, unstored: UnstoredOutbox, drivers: Drivers
  ) {
    self.context = context
    self.sessions = sessions
    self.unstored = unstored
    self.drivers = drivers
    lastPosition = context.journal.start.last
    expiry = DateTimer(context.runtime)
    recountQueuedBytes()
    failExpired()
  }

  func linkUp(to peer: PeerID) {
    channels[peer] = [:]
    guard !sessions.access.isStranger(peer) else { return }
    let flows = Set([Flow(peer, nil)] + queuedBytes.keys + unstored.flows)
    for flow in flows.filter({ $0.peer == peer }).sorted() { send(flow) }
  }

  func linkDown(to peer: PeerID) { channels[peer] = nil }

  func hasRoom(for envelope: Envelope, in flow: Flow) -> Bool {
    queuedBytes[flow, default: 0] + envelope.quotaBytes
      <= Limits.undeliveredBytesPerPeer
  }

  /// Takes a message whose commit has just been reported, so calls come in the outbox's order.
  func dispatch(_ envelope: Envelope, at position: Int64, in flow: Flow) {
    lastPosition = position
    addQueuedBytes(envelope.quotaBytes, to: flow)
    if let end = envelope.expiresAt { checkExpiry(at: Date(milliseconds: end)) }
    guard let channel = channel(of: flow), !envelope.hasExpired(at: context.runtime.date) else {
      return
    }
    if channel.window.admit(
      fresh: envelope, at: position, isItsTurn: unstored.barrier(in: flow) == nil)
    {
      transmit((position, envelope), in: flow, on: channel)
    } else {
      send(flow)
    }
  }

  func receiveReceipt(for message: MessageID, refusal: Failure?, from peer: PeerID) {
    guard let (app, channel) = channels[peer]?.first(where: { $0.value.window[message] != nil }),
      let sent = channel.window[message]
    else { return }
    channel.window.settle(message)
    channel.congestion?.noteReceipt(of: sent.position, at: context.runtime.now)
    if let limit = channel.congestion?.limit { channel.window.limit = limit }
    defer { send(Flow(peer, app)) }
    // The recipient will fetch it, and `HistoryStore` then marks the delivery.
    if refusal?.code == Failure.deferred.code, sent.envelope.seal != nil { return }
    let error = refusal.map { sessions.access.cause(of: $0, by: peer, in: sent.envelope.session) }
    save("a receipt") { [me = context.me] in
      try DeliveryTable(connection: $0).settle(sent, from: me, to: peer, error: error)
    } then: { [self] in
      $0.map(report)
    }
  }

  // MARK: Deadlines

  func bringForward(to drain: DrainDeadline) {
    save("a deadline") {
      try DeliveryTable(connection: $0).bringForward(to: drain)
    } then: { [self] in
      context.report(.deadlineCheckNeeded)
    }
  }

  func failOverdue() async -> RunningTime? {
    do {
      while true {
        let (changes, next) = try await context.database.write { [now = context.runningTime] in
          try DeliveryTable(connection: $0).failOverdue(at: now)
        }
        guard !changes.isEmpty else { return next }
        for change in changes { report(change) }
      }
    } catch {
      Log.error("Cannot expire messages yet: \(error)")
      return context.runningTime + .seconds(10)
    }
  }

  private func checkExpiry(at date: Date) {
    expiry.fire(by: date) { [weak self] in self?.failExpired() }
  }

  private func failExpired() {
    context.retries.write("the end of a ttl") { [date = context.runtime.date] in
      try DeliveryTable(connection: $0).failExpired(at: date)
    } then: { [self] changes, next in
      changes.forEach(report)
      if changes.isEmpty { next.map(checkExpiry) } else { failExpired() }
    }
  }

  // MARK: Counting what is queued

  func recountQueuedBytes() {
    context.retries.write("the outbox's size") {
      try DeliveryTable(connection: $0).queuedBytes()
    } then: { [self] counted in
      for flow in Set(queuedBytes.keys).union(counted.keys) {
        addQueuedBytes(counted[flow, default: 0] - queuedBytes[flow, default: 0], to: flow)
      }
      isCounted = true
      queuedBytes.keys.sorted().forEach(send)
    }
  }

  private func addQueuedBytes(_ change: Int, to flow: Flow) {
    let total = queuedBytes[flow, default: 0] + change
    queuedBytes[flow] = total == 0 ? nil : total
    drivers.secondary(for: flow.peer)?.setHasQueuedMessages(total > 0, for: flow.peer)
  }

  // MARK: Sending

  /// Sends whatever is next in the flow, of either kind, as far as the windows allow.
  func send(_ flow: Flow) {
    guard let channel = channel(of: flow) else { return }
    if isCounted, queuedBytes[flow] == nil, !channel.isReading {
      channel.window.admit(backlog: [], isAll: true)
    }
    unstored.transmit(in: flow, behind: channel.window.hasBacklog ? channel.window.cursor : .max)
    guard channel.window.wantsBacklog, !channel.isReading, refusedWrites == 0 else { return }
    let barrier = unstored.barrier(in: flow)
    guard channel.window.cursor < barrier ?? .max else { return }
    channel.isReading = true
    // Read in turn with the writes, so that each message is either in this page or dispatched after it.
    context.retries.write("the outbox's position") {
      [window = channel.window, date = context.runtime.date] in
      try DeliveryTable(connection: $0).backlog(
        of: flow, for: window, through: barrier ?? .max, at: date)
    } then: { [self] backlog in
      guard channels[flow.peer]?[flow.app] === channel else { return }
      channel.isReading = false
      channel.window.admit(backlog: backlog.messages, isAll: backlog.isAll, through: barrier)
      for message in backlog.messages { transmit(message, in: flow, on: channel) }
      send(flow)
    }
  }

  private func transmit(_ message: SendWindow.Sent, in flow: Flow, on channel: Channel) {
    channel.congestion?.noteSent(
      message.position, isHalfFull: channel.window.isHalfFull, at: context.runtime.now)
    drivers[flow.peer].send(message.envelope, mode: .reliable, to: flow.peer)
  }

  /// Nil without a link.
  private func channel(of flow: Flow) -> Channel? {
    if let channel = channels[flow.peer]?[flow.app] { return channel }
    guard channels[flow.peer] != nil else { return nil }
    let channel = Channel()
    if flow.app != nil {
      let congestion = CongestionWindow()
      (channel.congestion, channel.window.limit) = (congestion, congestion.limit)
    }
    channels[flow.peer]?[flow.app] = channel
    return channel
  }

  private func save<Value: Sendable>(
    _ subject: String, _ work: @escaping Database.Work<Value>,
    then use: @escaping @Network (Value) -> Void
  ) {
    var wasRefused = false
    context.retries.write(subject, work) { [self] in
      wasRefused = true
      refusedWrites += 1
    } then: { [self] value in
      use(value)
      guard wasRefused else { return }
      refusedWrites -= 1
      channels.flatMap { peer, apps in apps.keys.map { Flow(peer, $0) } }.sorted().forEach(send)
    }
  }

  /// Call it for each change that has been committed.
  func report(_ change: DeliveryTable.Change) {
    addQueuedBytes(
      -change.bytesFreed, to: context.flow(with: change.peer, in: change.message.session))
    context.report(.deliveryChanged(change.message))
  }
}
