import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import FoundationEssentials

/// Live byte streams in both directions. Nothing of them is stored.
@Network
package final class Streams {
  /// Gives the next bytes, or nil at the end. It must give up when its task is cancelled.
  package typealias Source = @Sendable () async throws -> [UInt8]?

  /// In each direction. Every stream has a thread and a window of memory.
  private static let limitPerPeer = 32

  private let sessions: Sessions
  private let links: Links
  private let emit: (Event) -> Void
  private let arrivals = Waiters<SessionID>()
  private var history = History<ByteStream> { $0.state.isSettled }
  private var live: [StreamID: LiveStream] = [:]

  init(sessions: Sessions, links: Links, emit: @escaping (Event) -> Void) {
    self.sessions = sessions
    self.links = links
    self.emit = emit
    links.onBulkLink(for: .stream) { [unowned self] link in Task { await self.welcome(link) } }
    links.on(StreamOutcome.self) { [unowned self] in receive($1, from: $0) }
    links.onChange { [unowned self] in handle($1, of: $0) }
    sessions.onParting { [unowned self] in part($0) }
  }

  // MARK: For callers of the API

  /// Sends what `source` gives, until it gives nil. Returns once the reader has had it all.
  package func send(
    named name: String, in session: String, to names: [String]?,
    from source: @escaping Source
  ) async throws(Problem) -> ByteStream {
    let id = try sessions.record(session).id
    guard StreamOffer.nameBytes.contains(name.utf8.count) else {
      throw .invalid("invalid_name", "A stream's name takes 1 to 255 bytes.")
    }
    let peer = try recipient(in: id, named: names)
    let stream = begin(.random(), named: name, in: id, with: peer, .outgoing)
    let outcome = await StreamWriter(stream, links: links).write(from: source)
    guard outcome.state == .closed else { throw outcome.breakage }
    return outcome
  }

  package func list(_ page: PageRequest) throws(Problem) -> Page<ByteStream> {
    try page.page(of: history.all.map { live[$0.id]?.stream ?? $0 })
  }

  package func get(_ text: String) throws(Problem) -> ByteStream {
    guard let stream = history[text: text] else { throw .unknown("stream", text) }
    return live[stream.id]?.stream ?? stream
  }

  package func cancel(_ text: String) throws(Problem) -> ByteStream {
    let stream = try get(text)
    guard live[stream.id] != nil || stream.state == .cancelled else { throw Self.settled(stream) }
    live[stream.id]?.end(.cancelled)
    return try get(text)
  }

  package func read(_ text: String) throws(Problem) -> StreamReader {
    let stream = try get(text)
    guard stream.direction == .incoming else {
      throw .conflict(
        "wrong_direction", "This gateway writes that stream. Read it at the other end.")
    }
    guard let live = live[stream.id] else { throw Self.settled(stream) }
    guard stream.state == .waiting else {
      throw .conflict("stream_taken", "The stream has a reader already, and it can have only one.")
    }
    return StreamReader(live)
  }

  /// Reads the oldest incoming stream of that name that has no reader, waiting for one to come.
  package func readNext(
    named name: String, in session: String, waiting limit: Duration
  ) async throws(Problem) -> StreamReader {
    let id = try sessions.record(session).id
    func unread() -> ByteStream? {
      live.values.map(\.stream)
        .filter {
          $0.session == id && $0.name == name && $0.direction == .incoming && $0.state == .waiting
        }
        .min { $0.createdAt < $1.createdAt }
    }
    await arrivals.wait(for: id, atMost: limit) {
      unread() != nil || !sessions.book.open.contains(id)
    }
    if let stream = unread(), !Task.isCancelled { return try read(stream.id.rawValue) }
    _ = try sessions.openRecord(session)
    throw .notFound(
      "unknown_stream",
      "No stream named \(name.quoted) has come. Start the writer, or allow more time with ?wait=.")
  }

  func stop() { for stream in live.values { stream.end(.failed, .shutDown) } }

  // MARK: Beginning and ending

  private func recipient(in session: SessionID, named names: [String]?) throws(Problem) -> PeerID {
    let recipients = try sessions.recipients(in: session, named: names)
    guard recipients.count == 1, let peer = recipients.first else {
      throw .invalid("one_recipient_needed", "A stream flows to one member. Name it with ?to=.")
    }
    if let obstacle = sessions.obstacle(to: peer)
      ?? (links.route(to: peer) == nil ? .notLinked : nil)
    {
      throw .conflict(obstacle.code, obstacle.detail)
    }
    guard hasRoom(with: peer, .outgoing) else {
      throw .tooMany(Self.tooMany.code, Self.tooMany.detail)
    }
    return peer
  }

  private func hasRoom(with peer: PeerID, _ direction: Direction) -> Bool {
    live.values.count { $0.stream.peer == peer && $0.stream.direction == direction }
      < Self.limitPerPeer
  }

  private func begin(
    _ id: StreamID, named name: String, in session: SessionID, with peer: PeerID,
    _ direction: Direction
  ) -> LiveStream {
    let model = ByteStream(
      id: id, session: session, peer: peer, direction: direction, name: name, createdAt: .now,
      state: .waiting)
    let stream = LiveStream(model) { [unowned self] event in
      if case .streamUpdated(let stream) = event { note(stream) }
      emit(event)
    }
    live[id] = stream
    history.record(model)
    emit(.streamOpened(model))
    return stream
  }

  private func note(_ stream: ByteStream) {
    history.record(stream)
    guard stream.state.isSettled else { return }
    live[stream.id] = nil
    tellOutcome(of: stream)
  }

  private func tellOutcome(of stream: ByteStream) {
    let outcome = StreamOutcome(
      id: stream.id, state: stream.state, transferred: stream.transferred, error: stream.error)
    links.send(outcome, to: stream.peer)
  }

  // MARK: What peers do

  private func welcome(_ link: Link) async {
    do {
      let frame = try await withTimeout(.seconds(10)) { @Network in
        try await link.receive(limit: 4096)
      }
      guard let offer = try frame.decoded(as: StreamOffer.self) else { return }
      accept(offer, on: link)
    } catch {
      Log.debug("A stream's link came to nothing: \(error)")
    }
  }

  private func accept(_ offer: StreamOffer, on link: Link) {
    let peer = link.peer
    if let known = history[offer.id] {
      guard known.peer == peer, known.direction == .incoming else { return }
      guard let stream = live[offer.id] else { return tellOutcome(of: known) }
      stream.link = link
      return
    }
    let refusal =
      sessions.refusal(of: peer, in: offer.session) ?? (offer.isResuming ? Self.forgotten : nil)
      ?? (hasRoom(with: peer, .incoming) ? nil : Self.tooMany)
    if let refusal {
      links.send(
        StreamOutcome(id: offer.id, state: .failed, transferred: 0, error: refusal), to: peer)
      return
    }
    begin(offer.id, named: offer.name, in: offer.session, with: peer, .incoming).link = link
    arrivals.wake(offer.session)
  }

  private func receive(_ outcome: StreamOutcome, from peer: PeerID) {
    guard let stream = live[outcome.id], stream.stream.peer == peer else { return }
    if outcome.state == .closed {
      // Only the reader can say that it has had everything.
      guard stream.stream.direction == .outgoing else { return }
      stream.advance(to: outcome.transferred)
    }
    stream.end(outcome.state, outcome.error)
  }

  private func handle(_ change: LinkChange, of peer: PeerID) {
    for stream in live.values where stream.stream.peer == peer {
      switch change {
      // The writer starts afresh, so that the stream takes the new link's route.
      case .up: if stream.stream.direction == .outgoing { stream.link = nil }
      case .down(let cause): stream.interrupt(cause)
      }
    }
  }

  private func part(_ parting: Parting) {
    arrivals.wake(parting.session)
    for stream in live.values
    where stream.stream.session == parting.session && parting.peers.contains(stream.stream.peer) {
      Task { [weak stream] in
        await pause(for: parting.grace)
        stream?.end(.failed, parting.cause)
      }
    }
  }

  private static let forgotten = Failure(
    "peer_restarted",
    "The reading gateway has restarted, and streams are not stored. Write it again.")
  private static let tooMany = Failure(
    "too_many_streams", "\(limitPerPeer) streams flow that way already. Wait for one to end.")

  private static func settled(_ stream: ByteStream) -> Problem {
    .conflict("stream_settled", "The stream is over: its state is \(stream.state.rawValue).")
  }
}
