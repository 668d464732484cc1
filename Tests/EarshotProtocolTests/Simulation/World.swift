import EarshotIO
import EarshotModels
import EarshotProtocol
import TestSupport

/// Peers, virtual time, and links that behave as TLS over TCP does: each keeps its order, and loses
/// whatever is on it when it breaks. Frames on different links overtake each other freely.
final class World {
  private struct Way: Hashable, Comparable {
    let from: PeerID
    let to: PeerID

    static func < (left: Way, right: Way) -> Bool { (left.from, left.to) < (right.from, right.to) }
  }

  private enum Arrival {
    /// Each end hears of a new link in its own time.
    case link(number: Int)
    case frame(RawFrame, link: Int, serial: Int)
  }

  private(set) var now = Instant.now
  /// In order of ID.
  private(set) var peers: [SimulatedPeer] = []
  var generator: SeededRandom
  let randomBytes: @Sendable (Int) -> [UInt8]

  private var underWay: [Way: [Arrival]] = [:]
  /// The link that `from` takes to be the present one.
  private var links: [Way: Int] = [:]
  private var lastLink = 0
  /// Links that carry nothing any more, and when `from` will notice that.
  private var deadUntil: [Way: Instant] = [:]
  /// Those who can reach only each other.
  private var island: Set<PeerID> = []
  private var latestSerials: [PeerID: Int] = [:]

  private(set) var framesSent = 0
  private(set) var framesReceived = 0
  /// Those that a peer got after one that was sent to it later.
  private(set) var framesOvertaken = 0

  init(peers count: UInt8, seed: UInt64 = 0) {
    generator = SeededRandom(seed: seed)
    let source = Locked(SeededRandom(seed: ~seed))
    randomBytes = { count in source.withLock { Array($0.data(count: count)) } }
    peers = (0..<count).map { SimulatedPeer(number: $0, in: self) }.sorted { $0.id < $1.id }
  }

  func peer(_ id: PeerID) -> SimulatedPeer { peers.first { $0.id == id }! }

  func areLinked(_ one: SimulatedPeer, _ other: SimulatedPeer) -> Bool {
    links[Way(from: one.id, to: other.id)] != nil
  }

  /// Makes a link, in place of any that there is. `one` hears of it first.
  func link(_ one: SimulatedPeer, _ other: SimulatedPeer) {
    guard island.contains(one.id) == island.contains(other.id) else { return }
    lastLink += 1
    let way = Way(from: one.id, to: other.id)
    let survivors = Int.random(in: 0...(underWay[way]?.count ?? 0), using: &generator)
    underWay[way] = (underWay[way] ?? []).prefix(survivors) + [.link(number: lastLink)]
    underWay[Way(from: other.id, to: one.id)] = []
    (links[way], deadUntil[way]) = (lastLink, nil)
    one.linkUp(other.id, secret: UInt64(lastLink).wireBytes)
  }

  func cut(_ one: SimulatedPeer, _ other: SimulatedPeer) {
    for way in [Way(from: one.id, to: other.id), Way(from: other.id, to: one.id)] {
      (underWay[way], links[way], deadUntil[way]) = (nil, nil, nil)
    }
    one.linkDown(other.id)
    other.linkDown(one.id)
  }

  func crash(_ peer: SimulatedPeer) {
    for other in peers where other !== peer { cut(peer, other) }
    peer.restart()
  }

  /// Like a crash, but the others hear nothing of it, and go on sending.
  func cutPower(of peer: SimulatedPeer) {
    silence { $0.from == peer.id || $0.to == peer.id }
    for way in links.keys where way.from == peer.id { (links[way], deadUntil[way]) = (nil, nil) }
    peer.restart()
  }

  /// Until the next partition, nothing passes between `peers` and the rest. Nobody is told.
  func partition(off peers: some Sequence<SimulatedPeer>) {
    island = Set(peers.map(\.id))
    silence { island.contains($0.from) != island.contains($0.to) }
  }

  private func silence(where isHit: (Way) -> Bool) {
    for way in underWay.keys where isHit(way) { underWay[way] = nil }
    for way in links.keys.sorted() where isHit(way) && deadUntil[way] == nil {
      deadUntil[way] = now + Liveness.silenceLimit * Double.random(in: 0...1, using: &generator)
    }
  }

  func pass(_ time: Duration) {
    now += time
    for way in deadUntil.filter({ $0.value <= now }).keys.sorted() {
      (links[way], deadUntil[way]) = (nil, nil)
      peer(way.from).linkDown(way.to)
    }
    for peer in peers { peer.tick() }
  }

  func send(_ frame: some Frame, from: PeerID, to: PeerID) {
    let way = Way(from: from, to: to)
    guard let link = links[way] else { return }
    framesSent += 1
    guard deadUntil[way] == nil else { return }
    underWay[way, default: []].append(.frame(frame.raw, link: link, serial: framesSent))
  }

  /// Moves one thing along one way, chosen at random. False if nothing is under way.
  @discardableResult
  func step(from sender: SimulatedPeer? = nil) throws -> Bool {
    let busy = underWay.filter { !$1.isEmpty && $0.from == sender?.id ?? $0.from }.keys.sorted()
    guard let way = busy.randomElement(using: &generator),
      let arrival = underWay[way]?.removeFirst()
    else {
      return false
    }
    let back = Way(from: way.to, to: way.from)
    switch arrival {
    case .link(let number):
      (links[back], deadUntil[back]) = (number, nil)
      peer(way.to).linkUp(way.from, secret: UInt64(number).wireBytes)
    case .frame(let frame, let link, let serial):
      guard links[back] == link else { break }
      framesReceived += 1
      if serial < latestSerials[way.to, default: 0] { framesOvertaken += 1 }
      latestSerials[way.to] = serial
      try peer(way.to).receive(frame, from: way.from)
    }
    return true
  }

  /// Delivers everything, and all that follows from it.
  func settle() throws {
    struct NeverQuiet: Error {}
    for _ in 0..<100_000 {
      if try step() { continue }
      guard peers.contains(where: { one in peers.contains { one.sendBacklog(to: $0.id) } }) else {
        return
      }
    }
    throw NeverQuiet()
  }

  /// Ends any partition, settles, and links those who want it, as gateways do, until nobody lacks a link.
  func heal() throws {
    island = []
    if !deadUntil.isEmpty { pass(Liveness.silenceLimit) }
    while true {
      try settle()
      let missing = peers.flatMap { one in peers.map { (one, $0) } }
        .first { $0 !== $1 && $0.wantsLink(to: $1.id) && !areLinked($0, $1) }
      guard let (one, other) = missing else { return }
      link(one, other)
    }
  }
}

extension Frame {
  var raw: RawFrame { RawFrame(type: Self.type, body: wireBytes) }
}
