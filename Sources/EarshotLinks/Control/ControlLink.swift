import EarshotIO
import EarshotModels
import EarshotProtocol

/// A running control link: it queues frames, keeps the heartbeat, and has datagrams beside it.
@Network
final class ControlLink {
  enum Event {
    case frame(RawFrame)
    /// The round-trip time has been measured again.
    case measured
    case stalled
    case recovered
    case closed(Failure)
  }

  private static let frameLimit = Limits.reliableMessageBytes + 4096
  /// Twice what the message window can queue: only a peer that does not read comes near it.
  private static let backlogLimit = 2 * (SendWindow.byteLimit + Limits.reliableMessageBytes)
  private static let unreliableBacklogLimit = 64 * 1024

  let link: Link
  let hello: Hello
  /// How this side dialled; nil if the peer did.
  let dialled: Path?
  let since = Instant.now
  /// Where the peer listens, if the link is direct.
  let address: SocketAddress?

  /// Whether the peer shares a session. A stranger is owed no more than one frame's worth of queue.
  var isMember: () -> Bool = { false }

  private let port: PeerPort
  private let heartbeat = Alarm()
  private var liveness = Liveness(now: .now)
  private var datagrams: DatagramPath?
  private var report: ((Event) -> Void)?
  private var hasTraffic = false
  private var bulkLinks: [Weak] = []
  private lazy var writer = FrameWriter(link: link) { [weak self] in
    self?.close(Failure(linkError: $0))
  }

  private struct Weak {
    weak var link: Link?
  }

  init(_ link: Link, hello: Hello, dialled: Path?, port: PeerPort) {
    self.link = link
    self.hello = hello
    self.dialled = dialled
    self.port = port
    let socket = link.tls.socket
    address =
      dialled?.address ?? socket.remoteAddress.map { SocketAddress($0.host, port: hello.port) }
    if let address, let local = socket.localAddress?.host {
      datagrams = DatagramPath(
        beside: link.tls, isDialler: dialled != nil, remote: address, local: local)
    }
  }

  var roundTrip: Duration? { liveness.roundTrip }
  var isStalled: Bool { liveness.isStalled }
  var datagramTag: [UInt8]? { datagrams?.incomingTag }
  var bulkLinkCount: Int { bulkLinks.count { $0.link != nil } }

  var candidate: LinkCandidate {
    LinkCandidate(route: link.route, instance: hello.instance, since: since)
  }

  func start(report: @escaping (Event) -> Void) {
    self.report = report
    Task { await readFrames() }
    beat()
  }

  func send(_ frame: some Frame) {
    write(frame)
    noteTraffic()
  }

  /// By UDP if that is known to work, and otherwise on the link unless it would have to wait there.
  func sendUnreliably(_ frame: some Frame) {
    if datagrams?.isHeard == true {
      sendDatagram([type(of: frame).type] + frame.wireBytes)
    } else if writer.backlog < Self.unreliableBacklogLimit {
      write(frame)
    }
    noteTraffic()
  }

  func receive(datagram: [UInt8]) {
    let didHear = datagrams?.hears(at: .now) == true
    guard let payload = datagrams?.open(datagram, at: .now) else { return }
    if !didHear {
      // Tell the peer at once that the path works, and let it find out the same of the way back.
      write(Pong(number: 0, hearsDatagrams: true))
      sendDatagram([])
    }
    if payload.first == UnreliableMessage.type {
      report?(.frame(RawFrame(type: UnreliableMessage.type, body: Array(payload.dropFirst()))))
    }
  }

  /// A bulk link has no heartbeat of its own, so this one beats faster while there is one.
  func accompany(_ bulkLink: Link) {
    bulkLinks = bulkLinks.filter { $0.link != nil } + [Weak(link: bulkLink)]
    noteTraffic()
  }

  func close(_ cause: Failure) {
    link.close()
    silence()?(.closed(cause))
  }

  /// Closes the link once the peer has been told why.
  func sayGoodbye(_ cause: Failure) async {
    write(Goodbye(cause))
    silence()?(.closed(cause))
    let limit = Alarm()
    limit.set(after: .milliseconds(500), link.close)
    await writer.finish()
    limit.cancel()
    link.close()
  }

  /// Stops using a link that has been replaced. Closing it at once would look to the peer like a
  /// loss, as it may not have heard of the new one yet.
  func retire() {
    _ = silence()
    heartbeat.set(after: LinkCandidate.crossingWindow) { self.link.close() }
  }

  private func silence() -> ((Event) -> Void)? {
    heartbeat.cancel()
    return report.take()
  }

  private func write(_ frame: some Frame) {
    guard writer.backlog <= Self.frameLimit || writer.backlog <= Self.backlogLimit && isMember()
    else {
      return Network.post { self.close(.notReading) }
    }
    writer.send(frame)
  }

  private func sendDatagram(_ payload: [UInt8]) {
    guard let datagram = datagrams?.seal(payload), let datagrams else { return }
    if !port.send(datagram, to: datagrams.remote, from: datagrams.local) {
      self.datagrams?.isHeard = false
    }
  }

  // MARK: Reading

  private func readFrames() async {
    do {
      while report != nil {
        for _ in 0..<64 where report != nil {
          var pieces = 0
          let frame = try await link.receive(limit: Self.frameLimit) {
            noteArrival()
            // The sender's ping waits behind a long frame, so it must hear from this side unasked.
            pieces += 1
            if pieces > 2 { noteTraffic() }
          }
          try handle(frame)
        }
        await Network.yield()
      }
    } catch {
      close(Failure(linkError: error))
    }
  }

  private func noteArrival() {
    let wasStalled = liveness.isStalled
    liveness.heard(at: .now)
    if wasStalled { report?(.recovered) }
  }

  private func handle(_ frame: RawFrame) throws {
    if let ping = try frame.decoded(as: Ping.self) {
      write(Pong(number: ping.number, hearsDatagrams: datagrams?.hears(at: .now) == true))
    } else if let pong = try frame.decoded(as: Pong.self) {
      liveness.ponged(pong.number, at: .now)
      datagrams?.isHeard = pong.hearsDatagrams
      report?(.measured)
    } else if let goodbye = try frame.decoded(as: Goodbye.self) {
      close(goodbye.cause)
    } else {
      report?(.frame(frame))
    }
  }

  // MARK: Heartbeat

  private var isBusy: Bool { hasTraffic || bulkLinkCount > 0 }

  private func noteTraffic() {
    guard !hasTraffic else { return }
    hasTraffic = true
    scheduleBeat()
  }

  private func beat() {
    while report != nil, let verdict = liveness.poll(at: .now, isBusy: isBusy) {
      switch verdict {
      case .ping(let number):
        hasTraffic = false
        sendDatagram([])
        write(Ping(number: number))
      case .stalled: report?(.stalled)
      case .dead: close(.silence)
      }
    }
    scheduleBeat()
  }

  private func scheduleBeat() {
    guard report != nil else { return }
    heartbeat.set(at: liveness.nextDeadline(isBusy: isBusy)) { [weak self] in self?.beat() }
  }
}
