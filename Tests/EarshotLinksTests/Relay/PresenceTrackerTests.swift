import EarshotCrypto
import EarshotModels
import EarshotProtocol
import EarshotSystem
import Testing

@testable import EarshotLinks

/// The test plays the relay, and is free to lose, repeat and misdirect notes.
struct PresenceTrackerTests {
  private static let secret = "0123456789abcdefghijkl"
  private let keys = RoomKeys(secret: secret, service: .standard)
  private let bobsKey: Identity
  private var alice: PresenceTracker
  private var bob: PresenceTracker

  init() throws {
    bobsKey = try Identity(pem: Identity.generatePEM())
    alice = PresenceTracker(
      slot: .random(), keys: keys, identity: try Identity(pem: Identity.generatePEM()),
      presence: try Self.presence("alice"))
    bob = PresenceTracker(
      slot: .random(), keys: keys, identity: bobsKey, presence: try Self.presence("bob"))
  }

  private static func presence(_ name: String) throws -> Presence {
    Presence(name: try DisplayName(name), info: DiscoveryInfo(), addresses: [])
  }

  private static func notes(from roster: inout PresenceTracker) -> [[UInt8]] {
    var notes: [[UInt8]] = []
    while case .note(_, let sealed)? = roster.nextNote() { notes.append(sealed) }
    return notes
  }

  /// Passes notes until there are none, and returns those that `second` sent.
  @discardableResult
  private static func talk(_ first: inout PresenceTracker, _ second: inout PresenceTracker)
    -> [[UInt8]]
  {
    first.add(second.slot)
    second.add(first.slot)
    var record: [[UInt8]] = []
    for _ in 0..<3 {
      for note in notes(from: &first) { second.receive(note, from: first.slot) }
      let answers = notes(from: &second)
      for note in answers { first.receive(note, from: second.slot) }
      record += answers
    }
    return record
  }

  private var nameOfBob: String? { alice.peers[bobsKey.id]?.presence.name?.text }

  @Test func theRoomDependsOnSecretAndServiceAsTheProtocolSays() throws {
    #expect(keys.room.rawValue == "4a7e7stc22uas3npre2bwb6lli")
    #expect(try RoomKeys(secret: Self.secret, service: ServiceType("other")).room != keys.room)
  }

  @Test mutating func anEarlierPresenceCannotUndoALaterOne() throws {
    let earlier = Self.talk(&alice, &bob)
    #expect(nameOfBob == "bob")
    bob.present(try Self.presence("robert"))
    Self.talk(&alice, &bob)
    for note in earlier { alice.receive(note, from: bob.slot) }
    #expect(nameOfBob == "robert")
  }

  @Test mutating func aPresenceReplayedAfterItsPeerHasLeftMakesNoGhost() {
    let record = Self.talk(&alice, &bob)
    alice.remove(bob.slot)
    for slot in [bob.slot, .random()] {
      alice.add(slot)
      for note in record { alice.receive(note, from: slot) }
    }
    #expect(alice.peers.isEmpty)
  }

  @Test mutating func aPeerWhoseLeavingIsHiddenFadesDespiteReplays() {
    let record = Self.talk(&alice, &bob)
    #expect(nameOfBob == "bob")
    for _ in 0..<PresenceTracker.ticksBetweenChallenges + PresenceTracker.ticksToAnswer {
      alice.tick()
      for note in record { alice.receive(note, from: bob.slot) }
    }
    #expect(alice.peers.isEmpty)
  }

  @Test mutating func aPeerThatKeepsAnsweringStaysWithoutFurtherEvents() {
    for _ in 0..<3 * PresenceTracker.ticksBetweenChallenges {
      Self.talk(&alice, &bob)
      alice.tick()
      bob.tick()
    }
    #expect(nameOfBob == "bob")
    #expect(alice.takeChanges().count == 1)
  }

  @Test mutating func aLostChallengeIsRepeated() {
    alice.add(bob.slot)
    _ = Self.notes(from: &alice)
    Self.talk(&alice, &bob)
    #expect(nameOfBob == nil)
    alice.tick()
    Self.talk(&alice, &bob)
    #expect(nameOfBob == "bob")
  }

  @Test mutating func aNeighbourWithTheSecretCannotPassOffAnothersPresence() throws {
    Self.talk(&alice, &bob)
    let neighbour = SlotID.random()
    alice.add(neighbour)
    bob.add(neighbour)
    _ = Self.notes(from: &bob)
    // It puts Alice's challenge to Bob, and seals his answer anew for her.
    let ask = try #require(Self.notes(from: &alice).first)
    let challenge = try #require(keys.open(ask, from: alice.slot, to: neighbour))
    bob.receive(keys.seal(challenge, from: neighbour, to: bob.slot), from: neighbour)
    let answer = try #require(Self.notes(from: &bob).first)
    let card = try #require(keys.open(answer, from: bob.slot, to: neighbour))
    alice.receive(keys.seal(card, from: neighbour, to: alice.slot), from: neighbour)
    #expect(alice.peers.mapValues(\.slot) == [bobsKey.id: bob.slot])
  }

  @Test mutating func aPeerThatReconnectsOutlivesItsOldSlot() throws {
    Self.talk(&alice, &bob)
    var again = PresenceTracker(
      slot: .random(), keys: keys, identity: bobsKey, presence: try Self.presence("bob"))
    Self.talk(&alice, &again)
    #expect(alice.takeChanges().count == 2)
    alice.remove(bob.slot)
    #expect(alice.takeChanges().isEmpty)
    #expect(alice.peers[bobsKey.id]?.slot == again.slot)

    Self.talk(&bob, &again)
    #expect(again.hasDuplicateKey && !alice.hasDuplicateKey)
    #expect(again.peers[bobsKey.id] == nil)
  }

  @Test mutating func aSlotWithoutTheSecretLearnsNothingAndIsNobody() throws {
    var stranger = PresenceTracker(
      slot: .random(), keys: RoomKeys(secret: "another secret", service: .standard),
      identity: bobsKey, presence: try Self.presence("bob"))
    Self.talk(&alice, &stranger)
    #expect(alice.peers.isEmpty && stranger.peers.isEmpty)
    #expect(!alice.holdsSecret(stranger.slot))
  }

  @Test func aHiddenGatewaySharesNoInfoAndNoUselessAddress() throws {
    let addresses = ["192.0.2.1", "fe80::1%1", "0.0.0.0", "224.0.0.1", "2001:db8::1"]
      .compactMap(IPAddress.init).map { SocketAddress($0, port: 7471) }
    let hidden = Presence(name: nil, info: try DiscoveryInfo(["a": "b"]), addresses: addresses)
    #expect(
      try Presence(encoded: hidden.encoded)
        == Presence(name: nil, info: DiscoveryInfo(), addresses: [addresses[0], addresses[4]]))
  }

  @Test func anAppThatIsNamedTwiceIsListedOnce() throws {
    let presence = try Presence(
      name: DisplayName("Bob"), info: DiscoveryInfo(), addresses: [],
      apps: ["quiz", "chess", "quiz"].map(AppName.init))
    #expect(try Presence(encoded: presence.encoded).apps.map(\.text) == ["chess", "quiz"])
  }
}
