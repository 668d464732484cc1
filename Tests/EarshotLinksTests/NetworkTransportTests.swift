import EarshotCrypto
import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem
import RuntimeTestSupport
import TestSupport
import Testing

@testable import EarshotLinks

@Suite @Network struct WireGrowthTests {
  @Test(
    arguments: [
      ([], []), ([1, 2, 3], []),
      (Capabilities(rawValue: 1 << 40).encoded, .init(rawValue: 1 << 40)),
      (Capabilities.supported.encoded, .supported),
      ([0, 0, 0, 9] + UInt64.max.encoded + [7, 7, 7], .init(rawValue: .max)),
    ] as [([UInt8], Capabilities)])
  func aFrameIsSentOnlyToAPeerWithItsCapability(record: [UInt8], read: Capabilities) async throws {
    try await TransportFixture.run { fixture in
      let peer = try await fixture.link {
        // The last byte says that it tells no time.
        $0 = $0.dropLast(Capabilities.supported.encoded.count + 1) + record
      }
      #expect(fixture.transport.capabilities(of: peer.id) == read)
      fixture.transport.send(Unsupported(frameType: 200), to: peer.id)
      fixture.transport.sendUnreliably(Unsupported(frameType: 200), to: peer.id)
      let sent = try await peer.roundTrip().count { $0 == Unsupported.type }
      #expect(sent == (read.contains(.unsupportedFrame) ? 2 : 0))
    }
  }

  @Test func aLinkFrameThatCannotBeDecodedGoesToTheDriverAndTheLinkStays() async throws {
    try await TransportFixture.run { fixture in
      let peer = try await fixture.link()
      let undecodable = [
        RawFrame(type: Ping.type, body: [1]),
        RawFrame(type: Pong.type, body: UInt64(1).encoded),
        RawFrame(type: Profile.type, body: [0, 0, 0, 1, 255]),
        RawFrame(type: CallBack.type, body: UInt64(1).encoded + [99]),
        RawFrame(type: NeighbourList.type, body: [0, 0]),
        RawFrame(type: ListSummary.type, body: [0, 0]),
        RawFrame(type: 200, body: []),
      ]
      var profile = TransportFixture.profile
      profile.name = DisplayName(fitting: "renamed")
      let group: SessionID = Runtime.shared.randomID()
      let extended = [
        RawFrame(profile), RawFrame(Pong(number: 1, receivesDatagrams: false)),
        RawFrame(CallBack(number: 1, purpose: .stream)),
        RawFrame(ListSummary(session: group, isComplete: true, held: [], wanted: [])),
        RawFrame(
          NeighbourList(
            session: group, author: .init(rawValue: 1), sequence: 1, forwards: true, neighbours: [])
        ),
      ].map { RawFrame(type: $0.type, body: $0.body + [9, 9]) }
      for frame in undecodable + extended { try await peer.send(frame) }
      try await peer.roundTrip()
      #expect(fixture.frames == undecodable)
      #expect(fixture.transport.status(of: peer.id)?.profile == profile)
    }
  }

  @Test(
    arguments: [[0, 0, 0, 0, 200], [0, 32, 0, 0, 200], [0, 0, 0, 1, Goodbye.type]] as [[UInt8]])
  func brokenFramingOrAnUnreadableGoodbyeClosesTheLink(bytes: [UInt8]) async throws {
    try await TransportFixture.run { fixture in
      let peer = try await fixture.link()
      try await peer.tls.write(bytes)
      await peer.expectClose()
      #expect(fixture.losses == ["protocol_error"])
    }
  }

  @Test func aHelloForAnUnknownPurposeRefusesThatConnectionAlone() async throws {
    try await TransportFixture.run { fixture in
      let peer = try await fixture.link()
      let second = try await fixture.connect(as: peer.identity)
      var body = RawPeer.hello.encoded
      body[2] = 99
      try await second.send(RawFrame(type: Hello.type, body: body))
      #expect(try await second.next(Goodbye.self).cause.code == "protocol_error")
      await second.expectClose()
      try await peer.roundTrip()
      #expect(fixture.losses == [])
    }
  }
}

@Suite @Network struct LinkDeadlineTests {
  private let instant = Duration.milliseconds(1)

  @Test func aHandshakeHasTenSecondsHoweverItDribbles() async throws {
    try await TransportFixture.run { fixture in
      let (slow, tooSlow) = (try await fixture.connect(), try await fixture.connect())
      try await tooSlow.tls.write([0, 0, 4, 0, Hello.type, 0, 1])
      await fixture.clock.advance(by: .seconds(10) - instant)
      try await tooSlow.tls.write([0])
      try await slow.send(RawFrame(RawPeer.hello))
      _ = try await slow.next(Hello.self)
      await fixture.clock.advance(by: instant)
      await tooSlow.expectClose()
    }
  }

  @Test func aLinkThatNothingNeedsIsClosedAfterTenSeconds() async throws {
    try await TransportFixture.run { fixture in
      let (idle, needed) = (try await fixture.link(), try await fixture.link())
      fixture.transport.keepLinks(to: [needed.id], for: .invitation)
      for step in [.seconds(4), .seconds(4), .seconds(2) - instant] {
        await fixture.clock.advance(by: step)
        for peer in [idle, needed] { try await peer.roundTrip() }
      }
      await fixture.clock.advance(by: instant)
      #expect(try await idle.next(Goodbye.self).cause == .idle)
      try await needed.roundTrip()
      #expect(fixture.losses == ["idle"])
    }
  }

  @Test func silenceStartsADialAfterTwoSecondsAndClosesTheLinkAfterEight() async throws {
    try await TransportFixture.run { fixture in
      let listener = try AsyncDescriptor.listening(on: TransportFixture.loopback(port: 0))
      let peer = try await fixture.link()
      fixture.transport.keepLinks(to: [peer.id], for: .session)
      fixture.directory.addresses = [try #require(listener.localAddress)]
      // The first ping that gets no answer goes after 1 s, since the link has had traffic.
      await fixture.clock.advance(by: .seconds(3) - instant)
      #expect(fixture.directory.lookups == 0)
      await fixture.clock.advance(by: instant)
      _ = try await Runtime.shared.withTimeout(patience) { try await listener.accept() }

      await fixture.clock.advance(by: .seconds(5) - instant)
      #expect(fixture.losses == [])
      await fixture.clock.advance(by: instant)
      #expect(fixture.losses == ["connection_lost"])
      await peer.expectClose()
    }
  }

  @Test(arguments: [true, false])
  func aReplacedLinkIsClosedAfterTwoSecondsOrWhenTheTransportStops(waits: Bool) async throws {
    var replaced: RawPeer?
    try await TransportFixture.run { fixture in
      let old = try await fixture.link()
      await fixture.clock.advance(by: LinkCandidate.crossingWindow + instant)
      let new = try await fixture.link(as: old.identity)
      replaced = old
      guard waits else { return }
      await fixture.clock.advance(by: LinkCandidate.crossingWindow)
      await old.expectClose()
      try await new.roundTrip()
      #expect(fixture.losses == [])
    }
    if !waits { await replaced?.expectClose() }
  }
}

@Suite @Network struct DiallerTests {
  private func delays(_ routes: [Route], stalled: Route? = nil) -> [String] {
    let paths = routes.map { Path(route: $0, name: $0.rawValue) { _ in throw ConnectionClosed() } }
    return Dialler.schedule(paths, stalled: stalled).map {
      "\($0.name) \(Int($1 / .milliseconds(1)))"
    }
  }

  @Test func pathsOfOneRankAreStaggeredAndHaveAHeadStartOverTheNext() {
    #expect(delays([.relay, .direct, .direct]) == ["direct 0", "direct 50", "relay 300"])
    #expect(delays([.relay, .relay]) == ["relay 0", "relay 50"])
  }

  @Test func whatRanksAboveAStalledLinkHasNoHeadStart() {
    #expect(delays([.relay, .direct], stalled: .relay) == ["direct 0", "relay 0"])
    #expect(delays([.relay, .direct], stalled: .direct) == ["direct 0", "relay 300"])
  }
}
