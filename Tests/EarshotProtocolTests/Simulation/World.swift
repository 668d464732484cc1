import EarshotIO
import EarshotModels
import EarshotProtocol
import TestSupport

/// Peers, virtual time, and links that keep their order but lose whatever is on them when cut.
final class World {
  private struct Way: Hashable, Comparable {
    let from: PeerID
    let to: PeerID

    static func < (left: Way, right: Way) -> Bool { (left.from, left.to) < (right.from, right.to) }
  }

  private enum Arrival {
    /// Each end hears of a new link in its own time.
    case link(number: Int)
    case frame(RawFrame, link: Int)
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
    lastLink += 1
    let way = Way(from: one.id, to: other.id)
    let survivors = Int.random(in: 0...(underWay[way]?.count ?? 0), using: &generator)
    underWay[way] = (underWay[way] ?? []).prefix(survivors) + [.link(number: lastLink)]
    underWay[Way(from: other.id, to: one.id)] = []
    links[way] = lastLink
    one.linkUp(other.id, secret: UInt64(lastLink).wireBytes)
  }

  func cut(_ one: SimulatedPeer, _ other: SimulatedPeer) {
    for way in [Way(from: one.id, to: other.id), Way(from: other.id, to: one.id)] {
      (underWay[way], links[way]) = (nil, nil)
    }
    one.linkDown(other.id)
    other.linkDown(one.id)
  }

  func crash(_ peer: SimulatedPeer) {
    for other in peers where other !== peer { cut(peer, other) }
    peer.restart()
  }

  func pass(_ time: Duration) {
    now += time
    for peer in peers { peer.tick() }
  }

  func send(_ frame: some Frame, from: PeerID, to: PeerID) {
    let way = Way(from: from, to: to)
    if let link = links[way] { underWay[way, default: []].append(.frame(frame.raw, link: link)) }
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
      links[back] = number
      peer(way.to).linkUp(way.from, secret: UInt64(number).wireBytes)
    case .frame(let frame, let link):
      if links[back] == link { try peer(way.to).receive(frame, from: way.from) }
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

  /// Settles, and links those who want it, as gateways do, until nobody lacks a link.
  func heal() throws {
    while true {
      try settle()
      let missing = peers.flatMap { one in peers.map { (one, $0) } }
        .first { $0 !== $1 && $0.wantsLink(to: $1.id) && !areLinked($0, $1) }
      guard let (one, other) = missing else { return }
      link(one, other)
    }
  }
}
