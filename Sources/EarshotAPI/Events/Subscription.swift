import EarshotEngine
import EarshotModels
import EarshotRuntime

/// One reader of the `EventFeed`. It follows the feed's logs, and the `Journal` while it is behind
/// them.
///
/// It waits for room before it takes an event, so it holds none that is erased while it waits.
@Network
final class Subscription {
  private static let heartbeat = Duration.seconds(15)

  private let feed: EventFeed
  private let journal: Journal
  let filter: EventFilter
  /// Is called when the feed is closed, for a reader that may be waiting for room.
  var onClose: () -> Void = {}
  private let sink: any EventSink
  private let advanced: Waiters<Bool>
  private var isAwaited = false
  private var hasEnded = false
  private(set) var place: EventID
  private var nextTransient: Int

  /// It starts at the present.
  init(to feed: EventFeed, journal: Journal, filter: EventFilter, sink: any EventSink) {
    advanced = Waiters(feed.runtime)
    self.feed = feed
    self.journal = journal
    self.filter = filter
    self.sink = sink
    place = EventID(next: feed.replayable.kept.upperBound, bookmark: journal.head(of: feed.app))
    nextTransient = feed.transient.kept.upperBound
  }

  var isFarBehind: Bool { feed.replayable.isHalfFull(from: place.next) }

  /// Waits until `isFarBehind` is false, the reader has left or the task is cancelled. A socket calls
  /// it before each send, so that its client cannot evict events that it has yet to read.
  func waitUntilNear() async {
    isAwaited = true
    await advanced.wait(for: true, atMost: .seconds(Int32.max)) { !isFarBehind || hasEnded }
    isAwaited = false
  }

  /// Replays what came after `earlier`, says `ready`, and goes on until its task is cancelled or
  /// the feed is closed.
  func run(from earlier: EventID?) async throws {
    defer {
      hasEnded = true
      advanced.wake(true)
    }
    var liveFrom: Int? = place.next
    place = earlier ?? place
    var lastWrite = feed.runtime.now
    while true {
      feed.readerAdvanced()
      if isAwaited, !isFarBehind { advanced.wake(true) }
      try await sink.waitForRoom()
      guard !feed.isClosed else { return }
      if place.next < feed.replayable.kept.lowerBound {
        try await catchUp()
        continue
      }
      place.next = feed.replayable.firstKept(from: place.next)
      if let first = liveFrom, place.next >= first {
        liveFrom = nil
        try await sink.write(marker("ready"))
      } else if let entry = takeNext() {
        guard filter.matches(entry) else { continue }
        try await sink.write(entry.encoded())
      } else if feed.runtime.now < lastWrite + Self.heartbeat {
        await feed.readers.wait(for: 0, atMost: lastWrite + Self.heartbeat - feed.runtime.now)
        continue
      } else {
        try await sink.writeHeartbeat()
      }
      lastWrite = feed.runtime.now
    }
  }

  /// The older of the two logs' next entries.
  private func takeNext() -> FeedEntry? {
    nextTransient = feed.transient.firstKept(from: nextTransient)
    let replayed = feed.replayable[place.next]
    if let entry = feed.transient[nextTransient], entry.order < replayed?.order ?? .max {
      nextTransient += 1
      return entry
    }
    place = replayed?.id ?? place
    return replayed
  }

  /// Moves to the present through the `Journal`, and says `reset` if that passes other events.
  ///
  /// `place.next` stays behind until the end, so a replay that is cut off is resumed as a replay.
  private func catchUp() async throws {
    let present = EventID(
      next: feed.replayable.kept.upperBound, bookmark: journal.head(of: feed.app))
    nextTransient = feed.transient.kept.upperBound
    let losesEvents =
      place.next == EventID.beforeThisRun
      || feed.lastUnjournaled.contains { filter.names.contains($0.key) && $0.value >= place.next }
    while let missing = place.bookmark.firstMissing(of: present.bookmark) {
      try await replayPage(of: missing, skipping: present.bookmark.gaps)
    }
    place = present
    if losesEvents { try await sink.write(marker("reset")) }
  }

  private func replayPage(of range: ClosedRange<Int64>, skipping gaps: [Int64]) async throws {
    try Task.checkCancellation()
    let erasureCount = feed.erasureCount
    let page = try await journal.page(
      of: range,
      matching: Journal.Filter(names: filter.names, session: filter.session, app: feed.app))
    for (position, event) in page.entries {
      try await sink.waitForRoom()
      guard !feed.isClosed else { throw CancellationError() }
      guard feed.erasureCount == erasureCount else { return }
      place.bookmark.insert(position, skipping: gaps)
      try await sink.write(FeedEntry.encode(event.subject, named: event.name, id: place))
    }
    place.bookmark.insert(page.last, skipping: gaps)
  }

  private func marker(_ name: String) -> EncodedEvent {
    EncodedEvent(name: name, id: place, data: Array(#"{"id":"\#(place)"}"#.utf8))
  }
}
