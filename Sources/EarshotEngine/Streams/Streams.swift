import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import FoundationEssentials

/// Live byte streams in both directions. Nothing of them is stored.
@Network
package final class Streams: ExpiringWork {
  /// Gives the next bytes, or nil at the end. It must give up when its task is cancelled.
  package typealias Source = @Sendable () async throws -> [UInt8]?

  /// For each `Flow` and direction. Every stream has a thread and a window of memory.
  private static let limitPerFlow = 32

  private let context: EngineContext
  private let peers: PeerRegistry
  private let sessions: SessionRegistry
  private let drivers: Drivers
  private let arrivals: Waiters<SessionID>
  private var history = BoundedHistory<ByteStream> { $0.state.isSettled }
  private var live: [StreamID: LiveStream] = [:]
  private var isStopped = false

  init(_ context: EngineContext, peers: PeerRegistry, sessions: SessionRegistry, drivers: Drivers) {
    self.context = context
    self.peers = peers
    self.sessions = sessions
    self.drivers = drivers
    arrivals = Waiters(context.runtime)
  }

  // MARK: For callers of the API

  /// Sends what `source` gives, until it gives nil. Returns once the reader has had it all.
  package func send(
    named name: String, in session: String, to names: [String]?,
    from source: @escaping Source
  ) async throws(Failure) -> ByteStream {
    let id = try sessions.record(session).id
    guard StreamOffer.nameBytes.contains(name.utf8.count) else {
      throw .invalid("invalid_name", "A stream's name takes 1 to 255 bytes.")
    }
    let peer = try recipient(in: id, named: names)
    let driver = try drivers.streamDriver(for: peer)
    let stream = begin(context.runtime.randomID(), named: name, in: id, with: peer, .outgoing)
    let outcome = await StreamWriter(stream, driver: driver, runtime: context.runtime).write(
      from: source)
    guard outcome.state == .closed else { throw outcome.failure }
    return outcome
  }

  package func list(_ page: PageRequest, for app: AppName? = nil) throws(Failure)
    -> Page<ByteStream>
  {
    try page.page(of: history.all(of: app).map { live[$0.id]?.stream ?? $0 })
  }

  package func get(_ text: String) throws(Failure) -> ByteStream {
    guard let stream = history[text: text] else { throw .unknown("stream", text) }
    return live[stream.id]?.stream ?? stream
  }

  package func cancel(_ text: String) throws(Failure) -> ByteStream {
    let stream = try get(text)
    guard live[stream.id] != nil || stream.state == .cancelled else { throw Self.settled(stream) }
    live[stream.id]?.end(.cancelled)
    return try get(text)
  }

  package func read(_ text: String) throws(Failure) -> StreamReader {
    let stream = try get(text)
    guard stream.direction == .incoming else {
      throw Failure(
        "wrong_direction", "This gateway writes that stream. Read it at the other end.")
    }
    guard let live = live[stream.id] else { throw Self.settled(stream) }
    guard stream.state == .waiting else {
      throw Failure("stream_taken", "The stream has a reader already, and it can have only one.")
    }
    return StreamReader(live, runtime: context.runtime)
  }

  /// Reads the oldest incoming stream of that name that has no reader, waiting for one to come.
  package func readNext(
    named name: String, in session: String, waiting limit: Duration
  ) async throws(Failure) -> StreamReader {
    let id = try sessions.record(session).id
    func unread() -> ByteStream? {
      history.all(of: context.sessionApps[id]).first {
        $0.state == .waiting && $0.direction == .incoming && $0.session == id && $0.name == name
      }
    }
    await arrivals.wait(for: id, atMost: limit) {
      unread() != nil || !sessions.isOpen(id)
    }
    if let stream = unread(), !Task.isCancelled { return try read(stream.id.rawValue) }
    _ = try sessions.openRecord(session)
    throw .notFound(
      "unknown_stream",
      "No stream named \(name.quoted) has come. Start the writer first.")
  }

  func stop() {
    isStopped = true
    for stream in live.values { stream.end(.failed, .shutDown) }
  }

  /// Drops the streams of a session that has been erased.
  func forgetAll(in session: SessionID) {
    for stream in live.values where stream.stream.session == session {
      stream.end(.failed, .sessionLeft)
    }
    history.remove { $0.session == session }
  }

  // MARK: Beginning and ending

  private func recipient(in session: SessionID, named names: [String]?) throws(Failure) -> PeerID {
    let recipients = try sessions.access.recipients(in: session, named: names)
    guard recipients.count == 1, let peer = recipients.first else {
      throw .invalid(
        "one_recipient_needed", "A stream flows to one member, and the session has several.")
    }
    if let reasonNotToSend = sessions.access.reasonNotToSend(to: peer) { throw reasonNotToSend }
    guard peers.isLinked(peer) else { throw .notLinked }
    guard hasRoom(with: peer, in: session, .outgoing) else { throw Self.tooMany }
    return peer
  }

  private func hasRoom(with peer: PeerID, in session: SessionID, _ direction: Direction) -> Bool {
    let flow = context.flow(with: peer, in: session)
    let count = live.values.lazy.map(\.stream).count {
      $0.direction == direction && context.flow(with: $0.peer, in: $0.session) == flow
    }
    return count < Self.limitPerFlow
  }

  private func begin(
    _ id: StreamID, named name: String, in session: SessionID, with peer: PeerID,
    _ direction: Direction
  ) -> LiveStream {
    let model = ByteStream(
      id: id, session: session, peer: peer, direction: direction, name: name,
      createdAt: context.runtime.date,
      state: .waiting)
    let stream = LiveStream(model, runtime: context.runtime) { [self] event in
      if case .streamUpdated(let stream) = event { record(stream) }
      context.emit(event)
    }
    live[id] = stream
    history.record(model, of: context.sessionApps[session])
    context.emit(.streamOpened(model))
    return stream
  }

  private func record(_ stream: ByteStream) {
    history.record(stream, of: context.sessionApps[stream.session])
    guard stream.state.isSettled else { return }
    live[stream.id] = nil
    tellOutcome(of: stream)
  }

  private func tellOutcome(of stream: ByteStream) {
    let outcome = StreamOutcome(
      id: stream.id, state: stream.state, transferred: stream.transferred,
      error: stream.error?.asToldToPeer)
    send(outcome, to: stream.peer)
  }

  private func send(_ outcome: StreamOutcome, to peer: PeerID) {
    (drivers[peer] as? any StreamDriver)?.send(outcome, to: peer)
  }

  // MARK: What peers do

  func accept(_ offer: StreamOffer, on link: any StreamLink, from peer: PeerID) {
    guard !isStopped else { return }
    if let known = history[offer.id] {
      guard known.peer == peer, known.direction == .incoming else { return }
      guard let stream = live[offer.id] else { return tellOutcome(of: known) }
      stream.link = link
      return
    }
    let refusal =
      sessions.access.refusal(of: peer, in: offer.session)
      ?? (offer.isResuming ? Self.readerRestarted : nil)
      ?? (hasRoom(with: peer, in: offer.session, .incoming) ? nil : Self.tooMany)
    if let refusal {
      send(
        StreamOutcome(id: offer.id, state: .failed, transferred: 0, error: refusal), to: peer)
      return
    }
    begin(offer.id, named: offer.name, in: offer.session, with: peer, .incoming).link = link
    sessions.drainIfGone(peer, from: offer.session)
    arrivals.wake(offer.session)
  }

  func receive(_ outcome: StreamOutcome, from peer: PeerID) {
    guard let stream = live[outcome.id], stream.stream.peer == peer else { return }
    if outcome.state == .closed {
      // Only the reader can say that it has had everything.
      guard stream.stream.direction == .outgoing else { return }
      stream.advance(to: outcome.transferred)
    }
    stream.end(outcome.state, outcome.error)
  }

  /// The writer starts afresh, so that the stream takes the new link's route.
  func linkUp(to peer: PeerID) {
    for stream in live.values
    where stream.stream.peer == peer && stream.stream.direction == .outgoing {
      stream.link = nil
    }
  }

  func linkDown(to peer: PeerID, because cause: Failure) {
    for stream in live.values where stream.stream.peer == peer { stream.interrupt(cause) }
  }

  func bringForward(to drain: DrainDeadline) {
    arrivals.wake(drain.session)
    for stream in live.values where drain.covers(stream.stream.peer, in: stream.stream.session) {
      if stream.drain.map({ drain.time < $0.time }) ?? true { stream.drain = drain }
    }
  }

  func failOverdue() -> RunningTime? {
    for stream in live.values {
      if let drain = stream.drain, drain.time <= context.runningTime {
        stream.end(.failed, drain.cause)
      }
    }
    return live.values.compactMap(\.drain?.time).min()
  }

  private static let readerRestarted = Failure(
    "peer_restarted",
    "The reading gateway has restarted, and streams are not stored. Write it again.")
  private static let tooMany = Failure.tooMany(
    "too_many_streams", "\(limitPerFlow) streams flow that way already. Wait for one to end.")

  private static func settled(_ stream: ByteStream) -> Failure {
    Failure("stream_settled", "The stream is over: its state is \(stream.state.rawValue).")
  }
}
