import EarshotIO
import EarshotModels
import EarshotProtocol
import TestSupport
import Testing

@Suite struct RosterTests {
  let alice: Identity, bob: Identity, carol: Identity
  let name = DisplayName(fitting: "peer")

  init() throws {
    alice = try Identity(pem: Identity.generatePEM())
    bob = try Identity(pem: Identity.generatePEM())
    carol = try Identity(pem: Identity.generatePEM())
  }

  func found(_ kind: Session.Kind) -> Roster {
    SessionBook(crypto: alice, random: randomBytes).found(kind, as: name)
  }

  func admission(
    of member: Identity, by sponsor: Identity, to roster: Roster,
    signedAs: (Identity, Identity)? = nil
  ) throws -> RosterEntry {
    let join = try #require(roster.stays.last { $0.peer == sponsor.id }).join
    var admission = Admission(
      key: member.publicKey, name: name, nonce: randomBytes(16), sponsor: join)
    let statement = admission.statement(in: roster.session)
    admission.signature = (signedAs?.0 ?? member).sign(statement)
    admission.sponsorSignature = (signedAs?.1 ?? sponsor).sign(statement)
    return .admission(admission)
  }

  /// `roster` as `viewer` would hold it, after checking each entry.
  func copy(of roster: Roster, for viewer: Identity) -> Roster {
    var copy = Roster(session: roster.session, kind: roster.kind, crypto: viewer)
    copy.merge(roster.entries)
    return copy
  }

  @Test func joiningTakesBothSignatures() throws {
    var roster = found(.group)
    roster.merge([try admission(of: bob, by: alice, to: roster, signedAs: (alice, alice))])
    roster.merge([try admission(of: bob, by: alice, to: roster, signedAs: (bob, bob))])
    #expect(roster.members == [alice.id])
    roster.merge([try admission(of: bob, by: alice, to: roster)])
    #expect(roster.members == [alice.id, bob.id])
  }

  @Test func nobodyCanPoseAsTheFounder() {
    let real = found(.group)
    var founder = Admission(key: bob.publicKey, name: name, nonce: randomBytes(16), sponsor: nil)
    founder.signature = bob.sign(founder.statement(in: real.session))
    var roster = Roster(session: real.session, kind: .group, crypto: carol)
    roster.merge([.admission(founder)] + real.entries)
    #expect(roster.members == [alice.id])
  }

  @Test func aPairNeverGrowsNorPassesForAGroup() throws {
    var pair = found(.pair)
    pair.merge([
      try admission(of: bob, by: alice, to: pair), try admission(of: carol, by: alice, to: pair),
    ])
    #expect(pair.members == [alice.id, bob.id])

    var group = Roster(session: pair.session, kind: .group, crypto: carol)
    group.merge(pair.entries)
    #expect(group.members.isEmpty)
  }

  @Test func onlyAMemberItselfCanEndItsStay() throws {
    var roster = found(.group)
    roster.merge([try admission(of: bob, by: alice, to: roster)])
    roster.depart(bob.id, reason: .left)
    #expect(roster.members == [alice.id, bob.id])

    var bobs = copy(of: roster, for: bob)
    bobs.depart(bob.id, reason: .left)
    roster.merge(bobs.entries)
    #expect(roster.members == [alice.id])
  }

  @Test func oneWhoHasLeftCannotLetAnyoneInWhicheverNewsComesFirst() throws {
    var roster = found(.group)
    roster.merge([try admission(of: bob, by: alice, to: roster)])
    var bobs = copy(of: roster, for: bob)
    bobs.depart(bob.id, reason: .left)
    let late = try admission(of: carol, by: bob, to: bobs)

    for news in [bobs.entries + [late], [late] + bobs.entries] {
      var view = roster
      view.merge(news)
      #expect(view.members == [alice.id])
    }
  }

  @Test func aDepartureCannotSwellTheRoster() throws {
    var roster = found(.group)
    var departure = Departure(
      join: roster.stays[0].join, reason: .left, sponsored: (0..<100).map { _ in .random() })
    departure.signature = alice.sign(departure.statement)
    roster.merge([.departure(departure)])
    #expect(roster.entries.count == 1)
  }

  @Test func consentToOnePeerOpensNoSessionWithAnother() throws {
    let world = World(peers: 3)
    let (inviter, invitee, other) = (world.peers[0], world.peers[1], world.peers[2])
    var othersBook = other.sessions
    let pair = othersBook.found(.pair, as: name)
    let offer = Offer(session: pair.session, kind: .pair, sponsor: pair.stays[0].join)
    world.link(inviter, invitee)
    let id = inviter.invite(invitee, to: offer)
    try world.settle()
    invitee.accept(id)

    let application = invitee.sessions.apply(to: offer, as: name)
    let isAdmitted = othersBook.admit(application, of: invitee.id, to: pair.session, newPair: pair)
    let entries = try #require(othersBook.rosters[pair.session]).entries
    try invitee.receive(
      RosterUpdate(session: pair.session, kind: .pair, entries: entries).raw, from: other.id)
    #expect(isAdmitted)
    #expect(invitee.sessions.open.isEmpty)
  }

  @Test func membersOutstayTheirInviter() throws {
    var roster = found(.group)
    roster.merge([try admission(of: bob, by: alice, to: roster)])
    roster.depart(alice.id, reason: .left)
    roster.merge([try admission(of: alice, by: bob, to: roster)])
    #expect(copy(of: roster, for: carol).members == [bob.id, alice.id])
  }

  @Test func rostersAgreeAfterAPartitionInWhichBothHalvesChanged() throws {
    let world = World(peers: 5)
    let (a, b, c, d, e) = (
      world.peers[0], world.peers[1], world.peers[2], world.peers[3], world.peers[4]
    )
    let group = a.makeGroup()
    func bring(_ guest: SimulatedPeer, by host: SimulatedPeer) throws {
      try world.bring(guest, into: group, by: host)
    }
    try bring(b, by: a)
    world.cut(a, b)
    try bring(c, by: a)
    try bring(d, by: b)
    try bring(e, by: d)
    d.leave(group)
    try world.heal()
    for member in [a, b, c, e] {
      #expect(Set(member.sessions.rosters[group]?.members ?? []) == [a.id, b.id, c.id, e.id])
    }
  }

  @Test func aMemberWhoWasAwayAcceptsTheGuestsOfOneWhoHasErasedTheGroup() throws {
    let world = World(peers: 3)
    let (founder, absent, guest) = (world.peers[0], world.peers[1], world.peers[2])
    let group = founder.makeGroup()
    try world.bring(absent, into: group, by: founder)
    world.cut(founder, absent)
    try world.bring(guest, into: group, by: founder)
    founder.leave(group, erasing: true)
    try world.settle()
    world.crash(founder)

    world.link(absent, founder)
    try world.heal()
    #expect(absent.sessions.others(in: group) == [guest.id])
    #expect(guest.sessions.others(in: group) == [absent.id])
  }
}

extension World {
  fileprivate func bring(_ guest: SimulatedPeer, into group: SessionID, by host: SimulatedPeer)
    throws
  {
    link(host, guest)
    let id = host.invite(guest, into: group)
    try settle()
    guest.accept(id)
    try settle()
  }
}
