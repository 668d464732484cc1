import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// What all control links share.
struct ControlContext {
  let runtime: Runtime
  let port: PeerPort
  let needs: LinkNeeds
  let segments: SegmentLimit
}

/// A running control link: it queues frames, keeps the heartbeat, and has datagrams beside it.
@Network
final class ControlLink {
  enum Event {
    /// A frame that is not the link's own, or that it could not decode.
    case frame(RawFrame)
    case profileChanged
    case roundTripMeasured
    case stalled
    case recovered
    case closed(Failure)
  }

  private struct Hop {
    weak var socket: AsyncDescriptor?
  }

  private static let frameLimit = Limits.reliableMessageBytes + 4096
  /// Limits `FrameWriter.unwindowedBacklog`. Only a peer that does not read comes near it.
  private static let memberBacklogLimit = 10 << 20
  /// More than the send windows of all apps allow, so only a peer that makes up receipts reaches
  /// it.
  private static let totalBacklogLimit = 160 << 20
  private static let unreliableBacklogLimit = 64 * 1024

  let link: Link
  /// The peer's, as is `profile`.
  let hello: Hello
  private(set) var profile: Profile
  private(set) var clockOffset = ClockOffset()
  private(set) var shortestRoundTrip: Duration
  /// Nil if the peer dialled.
  let dialledPath: Path?
  let since: Instant
  /// Where the peer listens, if the link is direct.
  let address: SocketAddress?

  private let context: ControlContext
  private let report: @Network (Event) -> Void
  private let timer: OneShotTimer
  /// False once the link is closed or replaced. It then reports nothing more.
  private var isActive = true
  private var liveness: Liveness
  private var datagrams: DatagramChannel?
  private var hasTrafficSincePing = false
  private let quietInterval = Duration.seconds(Int.random(in: Liveness.quietIntervals))
  /// The hops of tunnels that run beside this link. They have no heartbeat, and end with it.
  private var hops: [Hop] = []
  /// The peer's latest ping came while this end's data kept timing out. That suggests a path which
  /// drops large packets: see `SegmentLimit`.
  private var isLossOneWay = false
  private(set) lazy var bulkLinks = BulkLinkMonitor(beside: link, context) { [weak self] in
    self?.noteArrival(isOfBulkLink: true)
  }
  private lazy var writer = FrameWriter(link: link, runtime: context.runtime) { [weak self] in
    self?.close(Failure(linkError: $0))
  }

  init(_ new: NewControlLink, _ context: ControlContext, report: @escaping @Network (Event) -> Void)
  {
    (link, hello, dialledPath) = (new.link, new.hello, new.dialledPath)
    self.context = context
    self.report = report
    profile = new.hello.profile
    shortestRoundTrip = new.link.handshakeTime
    since = context.runtime.now
    timer = OneShotTimer(context.runtime)
    liveness = Liveness(now: since)
    clockOffset.note(peerTime: new.hello.time, ownTime: context.runtime.date.milliseconds)
    let socket = link.tls.socket
    let remote = link.route == .direct ? socket.remoteAddress : nil
    address =
      dialledPath?.address
      ?? remote.map { SocketAddress($0.host, port: new.hello.port) }
    if let address, let local = socket.localAddress?.host {
      datagrams = DatagramChannel(
        beside: link.tls, isDialler: dialledPath != nil, remote: address, local: local)
    }
  }

  var roundTrip: Duration? { liveness.roundTrip }
  var isStalled: Bool { liveness.isStalled }
  var isSound: Bool { isActive && !isStalled }
  var datagramTag: [UInt8]? { datagrams?.incomingTag }
  private var now: Instant { context.runtime.now }

  var candidate: LinkCandidate {
    LinkCandidate(route: link.route, instance: hello.instance, since: since)
  }

  func start() {
    context.runtime.spawn { await self.readFrames() }
    pollLiveness()
  }

  /// A bulk link has no heartbeat of its own, so this link pings more often while there is one.
  func track(bulkLink: Link, isSending: Bool) {
    if isActive { bulkLinks.watch(bulkLink, isSending: isSending) }
    noteTraffic()
  }

  /// While a tunnel runs beside it, this link is never quiet.
  func carry(hop: Link, of request: TunnelRequest, isSending: Bool) {
    hops = hops.filter { $0.socket != nil } + [Hop(socket: hop.tls.socket)]
    if request.isBulk { track(bulkLink: hop, isSending: isSending) } else { schedulePoll() }
  }

  // MARK: Closing

  func close(_ cause: Failure) {
    link.close()
    // A gateway that shuts down closes them itself, after the goodbyes that they carry.
    if cause != .shutDown { closeHops() }
    if deactivate() { report(.closed(cause)) }
  }

  func closeWithGoodbye(_ cause: Failure) async {
    transmit(Goodbye(cause))
    if deactivate() { report(.closed(cause)) }
    let deadline = OneShotTimer(context.runtime)
    deadline.set(after: .milliseconds(500), link.close)
    await writer.flush()
    deadline.cancel()
    link.close()
  }

  /// Stops using the link now, and closes it later. The peer may not know of the new link yet, and
  /// would take a close for a loss.
  func closeAfterReplacement() {
    _ = deactivate()
    closeHops()
    timer.set(after: LinkCandidate.crossingWindow) { self.link.close() }
  }

  private func closeHops() {
    for hop in hops { hop.socket?.close() }
    hops = []
  }

  /// Returns whether the link was still active.
  private func deactivate() -> Bool {
    timer.cancel()
    bulkLinks.stop()
    if isActive, isLossOneWay { context.segments.noteStall(with: link.peer) }
    defer { isActive = false }
    return isActive
  }

  // MARK: Writing

  /// An unreliable frame goes by UDP if that is known to work. Otherwise it goes on the link, unless
  /// it would have to wait there.
  func send(_ frame: some ControlFrame, mode: Message.Mode = .reliable) {
    transmit(frame, mode: mode)
    noteTraffic()
  }

  /// For a frame that nobody waits for, and that so does not quicken the heartbeat.
  func sendInBackground(_ frame: some ControlFrame) { transmit(frame) }

  /// Every frame leaves through here, so none reaches a peer that lacks the capability for it.
  private func transmit<Sent: ControlFrame>(_ frame: Sent, mode: Message.Mode = .reliable) {
    guard hello.capabilities.isSuperset(of: Sent.requiredCapabilities) else { return }
    if mode == .unreliable {
      if datagrams?.isConfirmed == true, case let payload = [Sent.type] + frame.encoded,
        payload.count <= DatagramChannel.payloadLimit
      {
        return sendDatagram(payload)
      }
      guard writer.backlog < Self.unreliableBacklogLimit else { return }
    }
    // A stranger gets no more than one frame's worth of queue.
    let fits =
      writer.backlog <= Self.frameLimit
      || writer.unwindowedBacklog <= Self.memberBacklogLimit
        && writer.backlog <= Self.totalBacklogLimit && context.needs.isMember(link.peer)
    guard fits else { return Network.post { self.close(.notReading) } }
    writer.send(frame)
  }

  private func sendDatagram(_ payload: [UInt8]) {
    guard let datagram = datagrams?.seal(payload), let datagrams else { return }
    if !context.port.send(datagram, to: datagrams.remote, from: datagrams.local) {
      self.datagrams?.isConfirmed = false
    }
  }

  // MARK: Reading

  func receive(datagram: [UInt8]) {
    let wasReceiving = datagrams?.isReceiving(at: now) == true
    guard let payload = datagrams?.open(datagram, at: now) else { return }
    if !wasReceiving {
      // Confirms this direction at once, and probes the other.
      transmit(Pong(number: 0, receivesDatagrams: true))
      sendDatagram([])
    }
    if isActive, payload.first == UnreliableMessage.type {
      report(.frame(RawFrame(type: UnreliableMessage.type, body: Array(payload.dropFirst()))))
    }
  }

  private func readFrames() async {
    do {
      while isActive {
        for _ in 0..<64 where isActive {
          var pieces = 0
          let frame = try await link.readFrame(limit: Self.frameLimit) {
            noteArrival()
            // The sender's ping waits behind its long frame. Pings from here show that this end lives.
            pieces += 1
            if pieces > 2 { noteTraffic() }
          }
          if isActive, !handle(frame) { report(.frame(frame)) }
        }
        await Network.yield()
      }
    } catch {
      close(Failure(linkError: error))
    }
  }

  /// Returns false for a frame of another layer, and for one that cannot be decoded. The driver
  /// refuses whatever it cannot decode either.
  private func handle(_ frame: RawFrame) -> Bool {
    do {
      if let ping = try frame.decoded(as: Ping.self) {
        isLossOneWay = link.tcpStatistics?.timeouts ?? 0 >= 2
        let isReceiving = datagrams?.isReceiving(at: now) == true
        var pong = Pong(number: ping.number, receivesDatagrams: isReceiving)
        pong.time = context.runtime.date.milliseconds
        transmit(pong)
      } else if let pong = try frame.decoded(as: Pong.self) {
        isLossOneWay = false
        let roundTrip = liveness.notePong(pong.number, at: now)
        shortestRoundTrip = min(shortestRoundTrip, roundTrip ?? shortestRoundTrip)
        clockOffset.note(
          peerTime: pong.time, ownTime: context.runtime.date.milliseconds, roundTrip: roundTrip)
        datagrams?.isConfirmed = pong.receivesDatagrams
        report(.roundTripMeasured)
      } else if let profile = try frame.decoded(as: Profile.self) {
        self.profile = profile
        report(.profileChanged)
      } else if let goodbye = try frame.decoded(as: Goodbye.self) {
        close(goodbye.cause)
      } else {
        return false
      }
    } catch {
      guard frame.type == Goodbye.type else { return false }
      close(.protocolViolation(error))
    }
    return true
  }

  // MARK: Heartbeat

  private var isBusy: Bool { hasTrafficSincePing || bulkLinks.count > 0 }

  /// Whether the link may be pinged seldom. In a large group the members learn from neighbour lists
  /// that one has gone, and a peer without `forwarding`, such as 0.2.0, takes no part in those.
  private var mayBeQuiet: Bool {
    hello.capabilities.contains(.forwarding)
      && context.needs.largeGroupSize(sharedWith: link.peer) != nil
      && !hops.contains { $0.socket != nil }
  }

  /// Pings soon if the link is quiet, because there is reason to doubt it.
  func probe() { if liveness.isResting { noteTraffic() } }

  private func noteArrival(isOfBulkLink: Bool = false) {
    let wasStalled = liveness.isStalled
    if isOfBulkLink { liveness.noteBulkProgress(at: now) } else { liveness.noteArrival(at: now) }
    if wasStalled, !liveness.isStalled, isActive { report(.recovered) }
  }

  private func noteTraffic() {
    guard !hasTrafficSincePing else { return }
    hasTrafficSincePing = true
    schedulePoll()
  }

  private func pollLiveness() {
    // On a quiet link, each UDP probe would set off the exchange in `receive(datagram:)` anew.
    let probesDatagrams = isBusy || !liveness.isResting
    while isActive, let action = liveness.poll(at: now, isBusy: isBusy) {
      switch action {
      case .ping(let number):
        hasTrafficSincePing = false
        if probesDatagrams { sendDatagram([]) }
        transmit(Ping(number: number))
      case .stalled: report(.stalled)
      case .dead: close(.silence)
      }
    }
    schedulePoll()
  }

  /// Also to be called when the `LinkNeeds` for the peer have changed.
  func schedulePoll() {
    guard isActive else { return }
    liveness.setQuiet(mayBeQuiet ? quietInterval : nil, at: now)
    timer.set(at: liveness.nextDeadline(isBusy: isBusy)) { [weak self] in self?.pollLiveness() }
  }
}
