import EarshotCrypto
import EarshotModels
import EarshotSystem

/// The neighbour lists of one group, and which of them each linked member holds.
///
/// An author sends its own list to those it is linked with. Other lists are offered by their number,
/// and sent only when asked for, so each member gets each list about once. Nothing is sent while
/// nothing changes.
package struct NeighbourBook: Sendable {
  package enum Effect: Sendable {
    case send(any ControlFrame, to: PeerID)
    /// Another member no longer lists this one, which may have gone.
    case dropped(PeerID)
  }

  private struct Held {
    let list: NeighbourList
    var neighbours: MemberSet
  }

  /// What has passed over the present link with one member. The values are sequence numbers.
  private struct Exchange {
    var holds: [MemberTag: UInt64] = [:]
    var offered: [MemberTag: UInt64] = [:]
    var asked: [MemberTag: UInt64] = [:]
    /// The number of this member's own list that `flush` last sent unasked. A complete summary does
    /// not reset it: the list may have crossed that summary, so it is then offered instead of sent
    /// again.
    var pushed: UInt64 = 0
    var needsCompleteSummary = true
    /// The member has named an author who is not in `members`. The exchange starts afresh when
    /// those change.
    var wasIgnored = false
  }

  package var effects = Queue<Effect>()

  private let session: SessionID
  private let me: PeerID
  private let ownTag: MemberTag
  private let crypto: any Cryptography
  private let run: UInt32
  private var keys: [PeerID: [UInt8]] = [:]
  /// Sorted. `tags` and every `MemberSet` follow this order.
  private var members: [PeerID] = []
  private var tags: [MemberTag] = []
  private var positions: [MemberTag: Int] = [:]
  /// This member's own is among them.
  private var lists: [MemberTag: Held] = [:]
  private var exchanges: [PeerID: Exchange] = [:]
  /// The authors whose lists have been asked for since the last `flush`.
  private var awaited: Set<MemberTag> = []
  private var own: (neighbours: MemberSet, forwards: Bool) = ([], false)
  private var blocked: MemberSet = []
  /// The highest number that this member's key has signed, in this run or an earlier one.
  private var highestOwnSequence: UInt64 = 0
  private var needsFlush = false

  /// `run` is random. It is the low half of each sequence number, so that no two runs share one.
  package init(session: SessionID, crypto: any Cryptography, run: UInt32) {
    self.session = session
    self.crypto = crypto
    self.run = run
    me = crypto.peerID(of: crypto.publicKey)
    ownTag = MemberTag(key: crypto.publicKey, using: crypto)
    setMembers([:])
  }

  /// How long changes should gather before `flush`, or nil if there is nothing to send. It grows with
  /// the number of links, so that a member sends about as much per second in any group.
  package var flushDelay: Duration? {
    needsFlush ? .milliseconds(50 + 30 * exchanges.count) : nil
  }

  /// This member's own links count as they are now, and not as it last listed them.
  package var topology: Topology {
    var listed = tags.map { lists[$0]?.neighbours ?? [] }
    let position = members.firstIndex(of: me) ?? 0
    listed[position] = own.neighbours
    let willing = tags.indices.filter { lists[tags[$0]]?.list.forwards == true }
    return Topology(
      members: members, me: position, listed: listed,
      forwarders: MemberSet(willing.map(MemberSet.only)).subtracting(blocked))
  }

  // MARK: What this member knows itself

  /// `linked` are the peers that lists can be exchanged with, and `neighbours` those with a sound,
  /// direct link. Both may hold peers that are no members.
  package mutating func update(_ policy: MeshPolicy, linked: Set<PeerID>, neighbours: Set<PeerID>) {
    let wanted = policy.groups[session]?.keys ?? [:]
    if wanted != keys { setMembers(wanted) }
    blocked = set(of: policy.blocked)
    let now = (set(of: neighbours).subtracting(blocked), policy.isForwarding)
    if now != own { (own, needsFlush) = (now, true) }
    exchanges = exchanges.filter { linked.contains($0.key) && keys[$0.key] != nil }
    for peer in linked where keys[peer] != nil && exchanges[peer] == nil {
      (exchanges[peer], needsFlush) = (Exchange(), true)
    }
  }

  /// What was sent on the link before may be lost. Call `update` next.
  package mutating func linkReplaced(with peer: PeerID) { exchanges[peer] = nil }

  private mutating func setMembers(_ wanted: [PeerID: [UInt8]]) {
    let known = Dictionary(uniqueKeysWithValues: zip(members, tags))
    keys = wanted
    members = ([me] + wanted.keys.filter { $0 != me }.prefix(Limits.groupMembers - 1)).sorted()
    tags = members.map {
      known[$0] ?? MemberTag(key: wanted[$0] ?? crypto.publicKey, using: crypto)
    }
    positions = Dictionary(zip(tags, tags.indices)) { first, _ in first }
    lists = lists.filter { positions[$0.key] != nil }
      .mapValues { Held(list: $0.list, neighbours: set(of: $0.list)) }
    for (peer, exchange) in exchanges {
      exchanges[peer]?.holds = exchange.holds.filter { positions[$0.key] != nil }
      exchanges[peer]?.offered = exchange.offered.filter { positions[$0.key] != nil }
      exchanges[peer]?.asked = exchange.asked.filter { positions[$0.key] != nil }
      if exchange.wasIgnored { exchanges[peer] = Exchange() }
    }
    needsFlush = true
  }

  private func set(of peers: Set<PeerID>) -> MemberSet {
    MemberSet(members.indices.filter { peers.contains(members[$0]) }.map(MemberSet.only))
  }

  private func set(of list: NeighbourList) -> MemberSet {
    MemberSet(rawValue: list.neighbours.reduce(0) { $0 | (positions[$1].map { 1 << $0 } ?? 0) })
  }

  private func sequence(of author: MemberTag) -> UInt64 {
    author == ownTag ? highestOwnSequence : lists[author]?.list.sequence ?? 0
  }

  // MARK: What others send

  package mutating func receive(_ list: NeighbourList, from peer: PeerID) {
    guard exchanges[peer] != nil, list.session == session else { return }
    guard let author = positions[list.author].map({ members[$0] }) else {
      exchanges[peer]?.wasIgnored = true
      return
    }
    note(.init(author: list.author, sequence: list.sequence), heldBy: peer)
    // The link has proved the author's key already, which spares a crowd most of its checks.
    guard list.sequence > sequence(of: list.author), let key = keys[author],
      author == peer || crypto.isValid(signature: list.signature, of: list.statement, by: key)
    else { return }
    needsFlush = true
    guard author != me else {
      // It is from an earlier run. The next list is numbered above it.
      highestOwnSequence = list.sequence
      return
    }
    let neighbours = set(of: list)
    let earlier = lists.updateValue(Held(list: list, neighbours: neighbours), forKey: list.author)
    for lost in earlier?.neighbours.subtracting(neighbours).positions ?? [] {
      effects.append(.dropped(members[lost] == me ? author : members[lost]))
    }
    guard author == peer else { return }
    // The author is sending it to these itself.
    for named in neighbours.positions {
      exchanges[members[named]]?.offered[list.author] = list.sequence
    }
  }

  package mutating func receive(_ summary: ListSummary, from peer: PeerID) {
    guard exchanges[peer] != nil, summary.session == session else { return }
    if summary.isComplete {
      exchanges[peer]?.holds = [:]
      exchanges[peer]?.offered = [:]
      exchanges[peer]?.asked = [:]
      needsFlush = true
    }
    for entry in summary.held { note(entry, heldBy: peer) }
    for author in summary.wanted { sendList(of: author, to: peer) }
    sendSummary(to: peer, offering: [], isComplete: false)
  }

  private mutating func note(_ entry: ListSummary.Entry, heldBy peer: PeerID) {
    guard positions[entry.author] != nil else {
      exchanges[peer]?.wasIgnored = true
      return
    }
    exchanges[peer]?.holds[entry.author] = entry.sequence
    guard entry.sequence != sequence(of: entry.author) else { return }
    exchanges[peer]?.offered[entry.author] = nil
    needsFlush = true
  }

  // MARK: Sending

  package mutating func flush() {
    (needsFlush, awaited) = (false, [])
    signOwnList()
    let entries = tags.compactMap { tag in
      lists[tag].map { ListSummary.Entry(author: tag, sequence: $0.list.sequence) }
    }
    for peer in members {
      if exchanges[peer]?.pushed != highestOwnSequence { sendList(of: ownTag, to: peer) }
      exchanges[peer]?.pushed = highestOwnSequence
      guard let exchange = exchanges[peer] else { continue }
      let offers = entries.filter {
        exchange.needsCompleteSummary
          || $0.sequence > exchange.holds[$0.author] ?? 0
            && $0.sequence != exchange.offered[$0.author]
      }
      sendSummary(to: peer, offering: offers, isComplete: exchange.needsCompleteSummary)
    }
  }

  private mutating func signOwnList() {
    let neighbours = own.neighbours.positions.map { tags[$0] }
    if let list = lists[ownTag]?.list, list.sequence == highestOwnSequence,
      list.neighbours == neighbours, list.forwards == own.forwards
    {
      return
    }
    let count = min(highestOwnSequence >> 32 + 1, UInt64(UInt32.max))
    highestOwnSequence = max(count << 32 | UInt64(run), highestOwnSequence)
    var list = NeighbourList(
      session: session, author: ownTag, sequence: highestOwnSequence, forwards: own.forwards,
      neighbours: neighbours)
    list.signature = crypto.sign(list.statement)
    lists[ownTag] = Held(list: list, neighbours: own.neighbours)
  }

  private mutating func sendList(of author: MemberTag, to peer: PeerID) {
    guard let list = lists[author]?.list, let held = exchanges[peer].map({ $0.holds[author] ?? 0 }),
      held < list.sequence
    else { return }
    exchanges[peer]?.holds[author] = list.sequence
    effects.append(.send(list, to: peer))
  }

  /// Also asks for the newer lists that the peer holds. One member at a time is asked for a list, and
  /// each only once, so one that offers what it never sends delays that list by one `flush`.
  private mutating func sendSummary(
    to peer: PeerID, offering offers: [ListSummary.Entry], isComplete: Bool
  ) {
    guard var exchange = exchanges[peer] else { return }
    let wanted = tags.filter { author in
      guard let held = exchange.holds[author], held > sequence(of: author) else { return false }
      return exchange.asked[author] != held && !awaited.contains(author)
    }
    guard isComplete || !offers.isEmpty || !wanted.isEmpty else { return }
    for author in wanted { exchange.asked[author] = exchange.holds[author] }
    for offer in offers { exchange.offered[offer.author] = offer.sequence }
    if isComplete { exchange.needsCompleteSummary = false }
    exchanges[peer] = exchange
    awaited.formUnion(wanted)
    if !wanted.isEmpty { needsFlush = true }
    effects.append(
      .send(
        ListSummary(session: session, isComplete: isComplete, held: offers, wanted: wanted),
        to: peer))
  }
}
