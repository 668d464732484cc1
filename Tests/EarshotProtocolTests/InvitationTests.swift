import EarshotModels
import EarshotProtocol
import Testing

@Suite struct InvitationTests {
  let world: World
  var low: SimulatedPeer { world.peers[0] }
  var high: SimulatedPeer { world.peers[1] }

  init() throws {
    world = World(peers: 2)
    world.link(low, high)
    try world.settle()
  }

  @Test func anAcceptedInvitationOpensOnePairUnderOneCode() throws {
    let id = low.invite(high)
    try world.settle()
    #expect(low.shown[id]?.code?.count == 6)
    #expect(low.shown[id]?.code == high.shown[id]?.code)
    #expect(high.sessions.open.isEmpty)

    high.accept(id)
    try world.settle()
    let pair = try #require(low.sessions.pair(with: high.id))
    #expect(high.sessions.open == [pair])
    #expect([low.outcomes[id], high.outcomes[id]] == [.accepted(pair), .accepted(pair)])
  }

  @Test(arguments: 0..<40 as Range<UInt64>)
  func crossingInvitationsEndInOnePairThatBothName(seed: UInt64) throws {
    world.generator = .init(seed: seed)
    let (first, second) = seed.isMultiple(of: 2) ? (low, high) : (high, low)
    let one = first.invite(second)
    for _ in 0..<seed % 5 { try world.step() }
    let other = second.invite(first)
    // Eager people and accept policies answer the moment that they can.
    while try world.step() {
      if seed >= 20 { _ = (second.accept(one), first.accept(other)) }
    }
    let pair = try #require(low.sessions.pair(with: high.id))
    #expect([low.sessions.open, high.sessions.open] == [[pair], [pair]])
    #expect([first.outcomes[one], second.outcomes[other]] == [.accepted(pair), .accepted(pair)])
    #expect(low.invitations.pending.isEmpty && high.invitations.pending.isEmpty)
  }

  @Test func anAcceptanceThatCrossesACancelOpensNothing() throws {
    let id = low.invite(high)
    try world.settle()
    high.accept(id)
    low.end(id, as: .cancelled)
    try world.settle()
    #expect([low.outcomes[id], high.outcomes[id]] == [.ended(.cancelled), .ended(.cancelled)])
    #expect(low.sessions.open.isEmpty && high.sessions.open.isEmpty)
  }

  @Test func anAcceptanceThatArrivesAfterTheExpiryOpensNothing() throws {
    let id = low.invite(high, timeout: .seconds(5))
    try world.settle()
    world.pass(.milliseconds(4999))
    high.accept(id)
    world.pass(.milliseconds(1))
    try world.settle()
    #expect([low.outcomes[id], high.outcomes[id]] == [.ended(.expired), .ended(.expired)])
    #expect(low.sessions.open.isEmpty && high.sessions.open.isEmpty)
  }

  @Test func aConfirmationThatComesAfterTheExpiryStillCounts() throws {
    let id = low.invite(high, timeout: .seconds(5))
    try world.settle()
    world.pass(.milliseconds(4999))
    high.accept(id)
    try world.step(from: high)
    world.pass(.seconds(1))
    try world.settle()
    #expect(high.outcomes[id] == low.sessions.pair(with: high.id).map { .accepted($0) })
    #expect(high.sessions.open.count == 1)
  }

  @Test func aConfirmationThatNeverComesEndsThePairForTheInviterToo() throws {
    let id = low.invite(high)
    try world.settle()
    high.accept(id)
    try world.step(from: high)
    let pair = try #require(low.sessions.pair(with: high.id))
    world.cut(low, high)
    world.pass(InvitationBook.absenceLimit)
    try world.heal()
    #expect(low.sessions.open.isEmpty && high.sessions.open.isEmpty)
    #expect(low.sessions.rosters[pair]?.ending?.departure?.reason == .lost)
  }

  @Test func aPromptEndsWithTheCauseWhenItsInviterStaysAway() throws {
    let id = low.invite(high)
    try world.settle()
    world.cut(low, high)
    world.pass(InvitationBook.absenceLimit - .milliseconds(1))
    #expect(high.outcomes[id] == nil)
    world.pass(.milliseconds(1))
    #expect(high.outcomes[id] == .ended(.failed(Failure("connection_lost", "Cut."))))
  }

  @Test func aPromptEndsWhenItsInviterHasRestarted() throws {
    let id = low.invite(high)
    try world.settle()
    world.crash(low)
    try world.heal()
    guard case .ended(.failed(let cause)) = high.outcomes[id] else {
      Issue.record("It is \(String(describing: high.outcomes[id]))")
      return
    }
    #expect(cause.code == "peer_restarted")
  }

  @Test(arguments: 0..<6) func anInvitationSurvivesANewLinkAtAnyStep(steps: Int) throws {
    let id = low.invite(high)
    for _ in 0..<steps {
      try world.step()
      if high.shown[id] != nil { high.accept(id) }
    }
    world.link(high, low)
    try world.settle()
    high.accept(id)
    try world.settle()
    #expect(low.shown[id]?.code == high.shown[id]?.code)
    #expect(low.sessions.open.count == 1)
    #expect(low.sessions.open == high.sessions.open)
  }

  @Test func someoneInTheMiddleShowsAsTwoCodes() throws {
    high.linkUp(low.id, secret: Array("another link".utf8))
    let id = low.invite(high)
    try world.settle()
    #expect(try #require(low.shown[id]?.code) != #require(high.shown[id]?.code))
  }

  @Test func aNonceThatWasNotCommittedToShowsNoPrompt() throws {
    let id = low.invite(high)
    try world.step(from: low)
    try high.receive(InvitationFrame(id, .reveal(nonce: world.randomBytes(32))).raw, from: low.id)
    #expect(high.shown.isEmpty && high.invitations.pending.isEmpty)
    #expect(high.invitations.abandoned.total == 1)
  }

  @Test func searchingForACodeBarsStrangersForAMinute() throws {
    for _ in 0..<AbandonedExchanges.limit {
      let id = low.invite(high)
      try world.step(from: low)
      low.end(id, as: .cancelled)
      try world.settle()
    }
    let barred = low.invite(high)
    try world.settle()
    #expect(high.shown.isEmpty)
    #expect(low.invitations.pending[barred] == nil)

    world.pass(AbandonedExchanges.window)
    let later = low.invite(high)
    try world.settle()
    #expect(Array(high.shown.keys) == [later])
  }

  @Test func noMoreThanAHundredInvitationsWait() throws {
    for _ in 0..<Limits.pendingInvitations + 5 { low.invite(high) }
    try world.settle()
    #expect(high.invitations.pending.count == Limits.pendingInvitations)
    #expect(low.outcomes.count == 5)
  }

  @Test func onePeersHundredInvitationsShutNobodyElseOut() throws {
    let world = World(peers: 3)
    let (invitee, greedy, other) = (world.peers[0], world.peers[1], world.peers[2])
    for _ in 0..<Limits.pendingInvitations { greedy.invite(invitee) }
    try world.heal()
    let id = other.invite(invitee)
    try world.heal()
    #expect(invitee.shown[id] != nil)
    #expect(invitee.invitations.pending.count == Limits.pendingInvitations)
  }

  @Test func aPeerThatLostThePairCanInviteAgainAtOnce() throws {
    let first = low.invite(high)
    try world.settle()
    high.accept(first)
    try world.settle()
    low.sync()
    world.crash(high)

    let second = high.invite(low)
    try world.heal()
    low.accept(second)
    try world.settle()
    #expect(low.sessions.open.count == 1)
    #expect(high.outcomes[second] == low.sessions.open.first.map { .accepted($0) })
  }
}
