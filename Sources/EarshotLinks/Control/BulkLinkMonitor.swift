import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// Watches the bulk links beside one control link, which have no heartbeat of their own.
///
/// The end that sends the data paces a direct link, and closes one that has stalled, whereupon its
/// transfer or stream opens another.
@Network
final class BulkLinkMonitor {
  private struct Watched {
    weak var link: Link?
    let isSending: Bool
    var bytesRead = 0
    var tcp = TCPStatistics()
    /// Since when it has awaited an answer, and had none.
    var unansweredSince: Instant?
    /// What the peer has acknowledged between the last two polls.
    var delivered: Int64 = 0
  }

  private static let interval = Duration.milliseconds(500)
  /// Longer than `Liveness.silenceLimit`, so that a network which is down altogether is no stall.
  private static let stallLimit = Duration.seconds(10)
  private static let detourTime = Duration.seconds(1800)

  private let control: Link
  private let context: ControlContext
  private let reportProgress: @Network () -> Void
  private let timer: OneShotTimer
  private var watched: [Watched] = []
  private var lastPoll: Instant
  private var detourEnd: Instant?
  /// Shared by all the links, as the path is. With a pacer each, earlier links would starve later
  /// ones.
  private var pacer = SendPacer()
  private var failedOpenings = 0

  init(
    beside control: Link, _ context: ControlContext, reportProgress: @escaping @Network () -> Void
  ) {
    self.control = control
    self.context = context
    self.reportProgress = reportProgress
    timer = OneShotTimer(context.runtime)
    lastPoll = context.runtime.now
  }

  var count: Int { watched.count { $0.link != nil } }

  /// Whether even small packets have stalled lately, so that another route is worth trying.
  var wantsDetour: Bool { detourEnd.map { context.runtime.now < $0 } ?? false }

  /// No bulk link could be made, though the control link is sound. A handshake that hangs may have
  /// lost its large packets.
  func noteFailedOpening(after time: Duration) {
    if time >= Liveness.silenceLimit { context.segments.noteStall(with: control.peer) }
    failedOpenings += 1
    // The two routes take turns, in case the other one is no better.
    if failedOpenings >= 2 { detourEnd = wantsDetour ? nil : context.runtime.now + Self.detourTime }
  }

  func watch(_ link: Link, isSending: Bool) {
    if isSending {
      failedOpenings = 0
      // The probes also keep a firewall from forgetting an idle stream.
      link.tls.socket.keepAlive(afterSeconds: 10)
    }
    watched = watched.filter { $0.link != nil } + [Watched(link: link, isSending: isSending)]
    if !timer.isSet { schedulePoll() }
  }

  func stop() {
    timer.cancel()
    watched = []
  }

  private func schedulePoll() {
    lastPoll = context.runtime.now
    timer.set(after: Self.interval) { [weak self] in self?.poll() }
  }

  private func poll() {
    var hasProgress = false
    for index in watched.indices where update(&watched[index]) { hasProgress = true }
    watched.removeAll { $0.link == nil }
    pace(watched.filter { $0.isSending && $0.link?.route == .direct })
    if !watched.isEmpty { schedulePoll() }
    if hasProgress { reportProgress() }
  }

  private func pace(_ senders: [Watched]) {
    guard !senders.isEmpty else {
      pacer = SendPacer()
      return
    }
    let heard = senders.filter { $0.delivered > 0 }
    // A link that was opened into a long queue has never seen the empty path. The control link has.
    let emptyPath = (senders.map(\.tcp) + [control.tcpStatistics].compactMap(\.self))
      .map(\.shortestRoundTrip).filter { $0 > .zero }.min()
    let limit = pacer.limit(
      after: context.runtime.now - lastPoll, delivered: heard.reduce(0) { $0 + $1.delivered },
      queueDelay: heard.map { $0.tcp.roundTrip - (emptyPath ?? .zero) }.min())
    let sharers = max(1, senders.count { $0.delivered > 0 || $0.tcp.awaitsAnswer })
    for sender in senders { sender.link?.tls.socket.limitSendRate(to: limit.map { $0 / sharers }) }
  }

  /// Returns whether anything has come from the peer since the last poll.
  private func update(_ entry: inout Watched) -> Bool {
    guard let link = entry.link else { return false }
    let (before, now) = (entry, context.runtime.now)
    entry.bytesRead = link.bytesRead
    guard let tcp = link.tcpStatistics else {
      return entry.bytesRead != before.bytesRead
    }
    entry.tcp = tcp
    let delivered = tcp.bytesAcknowledged - before.tcp.bytesAcknowledged
    entry.delivered = delivered
    let hasProgress = delivered > 0 || tcp.bytesReceived > before.tcp.bytesReceived
    guard entry.isSending else { return hasProgress }

    entry.unansweredSince = tcp.awaitsAnswer && delivered == 0 ? before.unansweredSince ?? now : nil
    if let since = entry.unansweredSince, now - since >= max(Self.stallLimit, tcp.roundTrip * 3) {
      if tcp.segmentSize <= SegmentLimit.small { detourEnd = now + Self.detourTime }
      // A probe has no data, so its loss says nothing of sizes.
      if tcp.timeouts > 0 { context.segments.noteStall(with: link.peer) }
      link.close()
      entry.link = nil
    }
    return hasProgress
  }
}
