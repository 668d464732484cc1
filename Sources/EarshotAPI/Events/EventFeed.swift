import EarshotEngine
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// The latest events of the owner or of one app, for any number of readers.
///
/// An event is encoded once for all readers. A `Subscription` is only a cursor into the shared logs,
/// so a slow one costs no memory. It holds up only the senders of unstored messages.
@Network
final class EventFeed {
  /// How long after its start a gateway counts as started together with a reader.
  private static let startWindow = Duration.seconds(10)

  /// How long the place of a reader that has left still counts, so that it can reconnect.
  private static let returnWindow = Duration.seconds(5)

  let app: AppName?
  private(set) var isClosed = false
  private(set) var totals = EventTotals()
  /// The events that a reader gets again when it reconnects.
  private(set) var replayable: EventLog
  /// Events that are never replayed have their own log, so that they evict none from `replayable`.
  private(set) var transient = EventLog(count: 4096, bytes: 2 << 20)
  /// For each name, the number in `replayable` of the latest event that the `Journal` cannot give again.
  private(set) var lastUnjournaled: [Event.Name: Int] = [:]
  /// How often something has been erased. What was read from the `Journal` before that is stale.
  private(set) var erasureCount = 0
  let runtime: Runtime
  let readers: Waiters<Int>

  private let reportCongestion: @Network (Bool) -> Void
  private var subscriptions: [Subscription] = []
  /// The names that any reader asks for.
  private var wanted: Set<Event.Name> = []
  private var isCongested = false
  /// The place in `replayable` of the latest reader of messages that has left, during `returnWindow`.
  private var departedAt: Int?
  private let returnTimer: OneShotTimer
  private var lastOrder = 0
  /// Ends the `startWindow` early, or a command in a loop would get the same events each time.
  private var hasWaitingReaderLeft = false

  init(
    of app: AppName? = nil, runtime: Runtime, keeping count: Int = 10_000,
    reportCongestion: @escaping @Network (Bool) -> Void = { _ in }
  ) {
    self.app = app
    self.runtime = runtime
    self.reportCongestion = reportCongestion
    replayable = EventLog(count: count, bytes: 16 << 20)
    readers = Waiters(runtime)
    returnTimer = OneShotTimer(runtime)
  }

  var readerCount: Int { subscriptions.count }

  func publish(_ announcement: Announcement) {
    let event = announcement.event
    let (name, isReplayed) = (event.name, event.isReplayed)
    if app == nil { totals.add(event) }
    if case .sessionDeleted(let session) = event { erase(session.id) }
    let isWanted = wanted.contains(name)
    guard isReplayed || isWanted else { return }
    do {
      lastOrder += 1
      let number = replayable.kept.upperBound
      let id = EventID(next: number + 1, bookmark: announcement.bookmark)
      let entry = try FeedEntry(
        event, id: isReplayed ? id : nil, order: lastOrder, hasReaders: isWanted)
      if isReplayed { replayable.append(entry) } else { transient.append(entry) }
      if isReplayed, !announcement.isJournaled {
        lastUnjournaled[name] = number
        if name == .messageReceived { checkCongestion() }
      }
      if isWanted {
        readers.wake(0)
      } else {
        wakeIdleReaders(after: entry)
      }
    } catch {
      Log.error("Cannot encode the event \(name.rawValue): \(error)")
    }
  }

  /// Readers pass over what none of them wants in batches, but long before it is evicted.
  private func wakeIdleReaders(after entry: FeedEntry) {
    if lastOrder.isMultiple(of: 64) || entry.size > 16 << 10 { readers.wake(0) }
  }

  // MARK: Readers

  /// Writes events until the task is cancelled, the reader leaves or the feed is closed.
  func serve(_ subscription: Subscription, from start: FeedRequest.Start, journal: Journal)
    async throws
  {
    let readsMessages = subscription.filter.names.contains(.messageReceived)
    if readsMessages { departedAt = nil }
    subscriptions.append(subscription)
    wanted.formUnion(subscription.filter.names)
    defer {
      subscriptions.removeAll { $0 === subscription }
      wanted = subscriptions.reduce(into: []) { $0.formUnion($1.filter.names) }
      if readsMessages { awaitReturn(to: subscription.place.next) }
      readerAdvanced()
      if case .afterWaiting = start { hasWaitingReaderLeft = true }
    }
    do {
      switch start {
      case .present: try await subscription.run(from: nil)
      case .after(let id): try await subscription.run(from: place(after: id, in: journal))
      case .afterWaiting(let time):
        try await subscription.run(from: place(afterWaiting: time, in: journal))
      }
    } catch is CancellationError {
      // The gateway is stopping, or the reader has left.
    }
  }

  private func awaitReturn(to place: Int) {
    departedAt = place
    returnTimer.set(after: Self.returnWindow) { [weak self] in
      self?.departedAt = nil
      self?.checkCongestion()
    }
  }

  func close() {
    isClosed = true
    for subscription in subscriptions { subscription.onClose() }
    readers.wake(0)
    checkCongestion()
  }

  func readerAdvanced() { if isCongested { checkCongestion() } }

  /// An unstored message that is evicted is lost, so their senders are held up while a reader of
  /// messages is far behind.
  private func checkCongestion() {
    let isAnyBehind =
      departedAt.map(replayable.isHalfFull) == true
      || subscriptions.contains { $0.isFarBehind && $0.filter.names.contains(.messageReceived) }
    guard isCongested != (isAnyBehind && !isClosed) else { return }
    isCongested.toggle()
    reportCongestion(isCongested)
  }

  /// Whether a reader that comes back has yet to learn that the session is gone.
  func holdsDeletion(of session: SessionID?) -> Bool {
    replayable.entries.contains { $0.name == .sessionDeleted && $0.session == session }
  }

  private func erase(_ session: SessionID) {
    // Of two invitations that crossed, one named another session at first.
    let invitations = Set(
      replayable.entries.filter { $0.session == session }.compactMap(\.invitation))
    erase { $0.session == session || $0.invitation.map(invitations.contains) == true }
  }

  func erase(_ sends: Set<SendID>, _ invitations: Set<InvitationID>) {
    erase { $0.send.map(sends.contains) == true || $0.invitation.map(invitations.contains) == true }
  }

  private func erase(where isErased: (FeedEntry) -> Bool) {
    replayable.remove(where: isErased)
    transient.remove(where: isErased)
    erasureCount += 1
  }

  /// An ID that is not this gateway's leads to the present, by way of `reset`.
  private func place(after text: String, in journal: Journal) async throws -> EventID {
    let head = journal.head(of: app)
    var bookmark: Bookmark?
    if let id = EventID(text) {
      if (id.bookmark.gateway, id.bookmark.run) != (head.gateway, head.run) {
        bookmark = try await journal.resume(from: id.bookmark)
      } else if id.next <= replayable.kept.upperBound, id.bookmark.last <= head.last {
        return id
      }
    } else if EventID.isLegacy(text) {
      bookmark = try await journal.upgrade()
    }
    return EventID(next: EventID.beforeThisRun, bookmark: bookmark ?? head)
  }

  /// Peers deliver what they had queued as soon as the gateway starts. So a reader that has waited
  /// for that start, or comes just after it, begins there.
  private func place(afterWaiting time: Duration, in journal: Journal) async throws -> EventID? {
    if let earlier = try await journal.earlierStart(within: time) {
      return EventID(next: EventID.beforeThisRun, bookmark: earlier)
    }
    let window = journal.hadOpenSessions && !hasWaitingReaderLeft ? Self.startWindow : .zero
    return journal.uptime < time + window ? EventID(next: 0, bookmark: journal.start) : nil
  }
}
