import EarshotHTTP
import EarshotIO
import EarshotModels

/// The gateway's events, for any number of readers.
///
/// An event is encoded once for all its readers. Each is only a place in the shared logs, so a slow one costs no
/// memory and holds up nobody.
@Network
package final class EventFeed {
  /// The numbers of the next entries that a reader is to get.
  private struct Place {
    var history: Int
    var passing: Int
  }

  private(set) var readerCount = 0
  private(set) var totals = EventTotals()

  private var history: EventLog
  /// What is not replayed is kept apart, so that it never pushes out what is.
  private var passing = EventLog(count: 4096, bytes: 2 << 20)
  private var lastOrder = 0
  /// Part of each ID, so that one from before a restart is never taken for a place in this log.
  private let run = randomBytes(4).hex
  private let heartbeat: Duration
  private let readers = Waiters<Int>()

  package nonisolated init(keeping count: Int = 10_000, heartbeat: Duration = .seconds(15)) {
    history = EventLog(count: count, bytes: 16 << 20)
    self.heartbeat = heartbeat
  }

  package func publish(_ event: Event) {
    totals.add(event)
    guard event.isReplayed || readerCount > 0 else { return }
    do {
      lastOrder += 1
      let entry = try FeedEntry(
        event, id: event.isReplayed ? id(before: end.history + 1) : nil, order: lastOrder,
        hasReaders: readerCount > 0)
      if event.isReplayed { history.append(entry) } else { passing.append(entry) }
      readers.wake(0)
    } catch {
      Log.error("Cannot encode the event \(event.name.rawValue): \(error)")
    }
  }

  /// `GET /events`.
  func respond(to request: Request) throws -> Response {
    let filter = try EventFilter(request.query)
    let lastID = request.headers["Last-Event-ID"].flatMap { $0.isEmpty ? nil : $0 }
    return .eventStream { [self] writer in
      readerCount += 1
      defer { readerCount -= 1 }
      do {
        try await feed(writer, after: lastID, filter: filter)
      } catch is CancellationError {
        // The gateway is stopping, or the reader has left. A feed has no other end.
      }
    }
  }

  private var end: Place {
    Place(history: history.kept.upperBound, passing: passing.kept.upperBound)
  }

  private func feed(_ writer: ResponseWriter, after lastID: String?, filter: EventFilter)
    async throws
  {
    var place = end
    var liveFrom: Int? = place.history
    if let lastID { place.history = number(after: lastID) ?? -1 }
    var lastWrite = ContinuousClock.now
    while true {
      try Task.checkCancellation()
      let bytes: [UInt8]
      if place.history < history.kept.lowerBound {
        place = end
        bytes = marker("reset", at: place)
      } else if let first = liveFrom, place.history >= first {
        liveFrom = nil
        bytes = marker("ready", at: place)
      } else if let entry = takeNext(at: &place) {
        guard filter.admits(entry) else { continue }
        bytes = try entry.bytes()
      } else if .now < lastWrite + heartbeat {
        await readers.wait(for: 0, atMost: lastWrite + heartbeat - .now)
        continue
      } else {
        bytes = ServerSentEvent.heartbeat
      }
      try await writer.write(bytes)
      lastWrite = .now
    }
  }

  /// The older of the two logs' next entries.
  private func takeNext(at place: inout Place) -> FeedEntry? {
    place.passing = max(place.passing, passing.kept.lowerBound)
    let replayed = history[place.history]
    if let entry = passing[place.passing], entry.order < replayed?.order ?? .max {
      place.passing += 1
      return entry
    }
    if replayed != nil { place.history += 1 }
    return replayed
  }

  private func marker(_ name: String, at place: Place) -> [UInt8] {
    let id = id(before: place.history)
    return ServerSentEvent.encode(id: id, name: name, data: Array(#"{"id":"\#(id)"}"#.utf8))
  }

  /// An ID names the place just after its event.
  private func id(before number: Int) -> String { "\(run)-\(number)" }

  private func number(after id: String) -> Int? {
    guard id.hasPrefix("\(run)-"), let number = Int(id.dropFirst(run.count + 1)) else { return nil }
    return number <= end.history ? number : nil
  }
}
