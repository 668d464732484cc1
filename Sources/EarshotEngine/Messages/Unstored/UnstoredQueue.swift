import EarshotDomain
import EarshotModels
import EarshotStore
import EarshotSystem

/// The unstored messages of one flow that have no receipt yet, in order. It does no I/O.
final class UnstoredQueue {
  /// One message to one recipient.
  final class Item {
    let sent: UnstoredSend
    /// When it fails unless a link comes first.
    var absenceDeadline: RunningTime?
    var drain: DrainDeadline?
    /// One that has failed in flight keeps its place in the window until its receipt comes.
    var hasFailed = false

    init(_ sent: UnstoredSend) { self.sent = sent }
  }

  private static let limit = (count: 8192, bytes: 8 << 20)

  let flow: Flow
  /// When its link went down, while there is none.
  var linkLostAt: Instant?
  private var waiting = Queue<Item>()
  private var inFlight: [Int64: Item] = [:]
  private var bytes = 0
  private var bytesInFlight = 0
  private var congestion = CongestionWindow()

  init(_ flow: Flow, linkLostAt: Instant?) {
    self.flow = flow
    self.linkLostAt = linkLostAt
  }

  var count: Int { waiting.count + inFlight.count }
  var isFull: Bool { count >= Self.limit.count || bytes >= Self.limit.bytes }
  var items: [Item] {
    inFlight.values.sorted { $0.sent.number < $1.sent.number } + waiting.elements
  }
  /// The next to be sent.
  var first: Item? { waiting.first }

  func append(_ item: Item) {
    waiting.append(item)
    bytes += item.sent.size
  }

  /// The next message, if the window has room and the stored ones before it have been sent.
  func takeNext(behind storedCursor: Int64, at now: @autoclosure () -> Instant) -> UnstoredSend? {
    let limit = congestion.limit
    guard inFlight.count < limit.count, bytesInFlight < limit.bytes, let item = waiting.first,
      item.sent.barrier <= storedCursor
    else { return nil }
    _ = waiting.popFirst()
    inFlight[item.sent.number] = item
    bytesInFlight += item.sent.size
    let isHalfFull = inFlight.count >= limit.count / 2 || bytesInFlight >= limit.bytes / 2
    congestion.noteSent(item.sent.number, isHalfFull: isHalfFull, at: now())
    return item.sent
  }

  /// Nil unless that message was in flight.
  func settle(_ number: Int64, at now: Instant) -> Item? {
    guard let item = inFlight.removeValue(forKey: number) else { return nil }
    (bytes, bytesInFlight) = (bytes - item.sent.size, bytesInFlight - item.sent.size)
    congestion.noteReceipt(of: number, at: now)
    return item
  }

  /// For a link that has ended or been replaced: what was in flight is sent again.
  func rewind() {
    let left = items.filter { !$0.hasFailed }
    (waiting, inFlight, bytes, bytesInFlight) = (Queue(), [:], 0, 0)
    congestion = CongestionWindow()
    left.forEach(append)
  }

  func removeFailed() {
    waiting.removeAll { item in
      if item.hasFailed { bytes -= item.sent.size }
      return item.hasFailed
    }
  }
}
