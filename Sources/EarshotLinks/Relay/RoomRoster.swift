import EarshotIO
import EarshotModels
import EarshotProtocol

/// Who is in the room, as far as they have proved it. It does no I/O and reads no clock.
///
/// The relay is not believed about anything but slots. A slot becomes a peer by answering a fresh
/// challenge with a signed card, and stays one only while it goes on answering.
struct RoomRoster {
  /// How often `tick` is called.
  static let tickInterval = Duration.seconds(5)
  static let ticksBetweenChallenges = 12
  static let ticksToAnswer = 3

  struct Sighting: Equatable {
    let slot: SlotID
    let presence: Presence
  }

  private struct Neighbour {
    /// Ours to it, with the revision of the latest card that answered it.
    var challenge = randomBytes(Note.challengeSize)
    var revision: UInt64?
    var ticksSinceChallenge = 0
    var theirChallenge: [UInt8]?
    var proof: Proof?
  }

  private struct Proof {
    let peer: PeerID
    let presence: Presence
    /// Of two slots of one peer, the later is its new connection and the earlier a dying one.
    let rank: Int
  }

  private enum Debt: Hashable {
    case ask(SlotID)
    case card(SlotID)
  }

  let slot: SlotID
  private(set) var peers: [PeerID: Sighting] = [:]

  private let keys: RoomKeys
  private let identity: Identity
  private var presence: Presence
  private var revision: UInt64 = 0
  private var neighbours: [SlotID: Neighbour] = [:]
  private var proofsSeen = 0
  /// Notes are made only when they can be sent, so being asked twice costs one answer.
  private var debts: Set<Debt> = []
  private var changes: [RelayEvent] = []

  init(slot: SlotID, keys: RoomKeys, identity: Identity, presence: Presence) {
    self.slot = slot
    self.keys = keys
    self.identity = identity
    self.presence = presence
  }

  var hasNotesToSend: Bool { !debts.isEmpty }

  /// Whether another running gateway has this one's key.
  var hasTwin: Bool { neighbours.values.contains { $0.proof?.peer == identity.id } }

  /// Whether the slot has shown that it holds the secret.
  func holdsSecret(_ other: SlotID) -> Bool { neighbours[other]?.theirChallenge != nil }

  mutating func present(_ changed: Presence) {
    guard changed != presence else { return }
    presence = changed
    revision += 1
    debts.formUnion(neighbours.keys.filter(holdsSecret).map(Debt.card))
  }

  mutating func add(_ other: SlotID) {
    guard other != slot, neighbours[other] == nil, neighbours.count < RelayProtocol.largestRoom
    else { return }
    neighbours[other] = Neighbour()
    debts.insert(.ask(other))
  }

  mutating func remove(_ other: SlotID) {
    withdrawProof(of: other)
    neighbours[other] = nil
    debts.subtract([.ask(other), .card(other)])
  }

  mutating func receive(_ sealed: [UInt8], from other: SlotID) {
    guard neighbours[other] != nil else { return }
    switch keys.open(sealed, from: other, to: slot) {
    case .ask(let challenge):
      neighbours[other]?.theirChallenge = challenge
      debts.insert(.card(other))
    case .card(let card): accept(card, from: other)
    case nil: Log.debug("A note in the relay's room could not be opened.")
    }
  }

  mutating func tick() {
    for (other, var neighbour) in neighbours {
      neighbour.ticksSinceChallenge += 1
      if neighbour.revision != nil, neighbour.ticksSinceChallenge >= Self.ticksBetweenChallenges {
        neighbour = Neighbour(theirChallenge: neighbour.theirChallenge, proof: neighbour.proof)
      }
      neighbours[other] = neighbour
      guard neighbour.revision == nil else { continue }
      debts.insert(.ask(other))
      if neighbour.ticksSinceChallenge >= Self.ticksToAnswer { withdrawProof(of: other) }
    }
  }

  mutating func nextNote() -> RelayMessage? {
    guard var debt = debts.first else { return nil }
    // An ask goes first, so that whoever has this gateway's card also takes its calls.
    if case .card(let other) = debt, debts.contains(.ask(other)) { debt = .ask(other) }
    debts.remove(debt)
    switch debt {
    case .ask(let other):
      return neighbours[other].map { sealed(.ask(challenge: $0.challenge), for: other) }
    case .card(let other):
      guard let challenge = neighbours[other]?.theirChallenge else { return nil }
      let occasion = Card.Occasion(room: keys.room, from: slot, to: other, challenge: challenge)
      let card = Card(
        presence: presence.wireBytes, revision: revision, on: occasion, signedBy: identity)
      return sealed(.card(card), for: other)
    }
  }

  /// The peers that have appeared or vanished since the last call.
  mutating func takeChanges() -> [RelayEvent] {
    defer { changes = [] }
    return changes
  }

  private func sealed(_ note: Note, for other: SlotID) -> RelayMessage {
    .note(other, sealed: keys.seal(note, from: slot, to: other))
  }

  private mutating func accept(_ card: Card, from other: SlotID) {
    guard var neighbour = neighbours[other], neighbour.revision.map({ $0 < card.revision }) ?? true
    else { return }
    let occasion = Card.Occasion(
      room: keys.room, from: other, to: slot, challenge: neighbour.challenge)
    guard let peer = card.signer(on: occasion, using: identity),
      peer == neighbour.proof?.peer ?? peer,
      let presence = try? Presence(wireBytes: card.presence)
    else { return Log.debug("A card in the relay's room is stale or not valid.") }
    proofsSeen += 1
    neighbour.revision = card.revision
    neighbour.proof = Proof(
      peer: peer, presence: presence, rank: neighbour.proof?.rank ?? proofsSeen)
    neighbours[other] = neighbour
    review(peer)
  }

  private mutating func withdrawProof(of other: SlotID) {
    if let proof = neighbours[other]?.proof.take() { review(proof.peer) }
  }

  private mutating func review(_ peer: PeerID) {
    guard peer != identity.id else { return }
    let latest = neighbours.compactMap { slot, neighbour in
      neighbour.proof.flatMap { $0.peer == peer ? (slot: slot, proof: $0) : nil }
    }.max { $0.proof.rank < $1.proof.rank }
    let sighting = latest.map { Sighting(slot: $0.slot, presence: $0.proof.presence) }
    guard sighting != peers[peer] else { return }
    peers[peer] = sighting
    changes.append(sighting.map { .appeared(peer, $0.presence) } ?? .vanished(peer))
  }
}
