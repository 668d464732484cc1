import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import Foundation
import TestSupport
import Testing

/// Alice gets frames from Bob that a later version might send.
@Suite @Network struct UndecodableFrameTests {
  private typealias Sample = (frame: RawFrame, answer: UInt8?)

  private static let cause = Failure("gone", "Gone.")
  private static let appendedBytes = [
    TransferOffer.type: 16, TransferStatus.type: 2, RosterUpdate.type: 3, Pong.type: 1,
    ReliableMessage.type: 2, UnreliableMessage.type: 2,
  ]
  private static let summary = TransferSummary(
    name: FileName(fitting: "file"), kind: .file, size: 1, files: 1)

  /// A frame of each type that reaches the driver, and the type of the answer that names its ID.
  /// The link's own types reach it too when the link cannot decode them.
  private func samples(from peer: SimulatedPeer, in session: SessionID) -> [Sample] {
    func id<Subject>() -> Identifier<Subject> { peer.context.runtime.randomID() }
    let envelope = Envelope(id: id(), session: session, sentAt: 0, isText: true, body: [65])
    let failed = SharedTransferState(outcome: .failed(Self.cause))
    let offer = InvitationOffer(session: id(), kind: .group, sponsor: id())
    let nonce = [UInt8](repeating: 1, count: 32)
    let steps: [InvitationFrame.Step] = [
      .invite(offer, millisecondsLeft: 1000, commitment: nonce), .challenge(nonce: nonce),
      .close(.failed(Self.cause)),
    ]
    let entry = peer.sign("A", after: [id()], in: session)
    let shared = SharedMessage(entry.entry.envelope(id: entry.id, in: session))!
    let frames: [(any Frame, UInt8?)] = [
      (shared, Receipt.type), (HistorySummary(session: session, last: 1, heads: [id()]), nil),
      (HistoryRequest(session: session, number: 1, after: 0, known: [peer.id: 1]), nil),
      (HistoryPage(request: 1, through: 1, entries: [entry.entry]), nil),
      (ReliableMessage(envelope), Receipt.type), (UnreliableMessage(envelope), nil),
      (Receipt(for: id(), refusal: Self.cause), nil),
      (
        TransferOffer(id: id(), session: session, summary: Self.summary, pause: .init()),
        TransferStatus.type
      ),
      (TransferStatus(id: id(), direction: .incoming, shared: failed), TransferStatus.type),
      (TransferStatus(id: id(), direction: .outgoing, shared: failed), TransferStatus.type),
      (TransferProgress(id: id(), bytes: 1), nil),
      (
        StreamOutcome(id: id(), state: .failed, transferred: 0, error: Self.cause),
        StreamOutcome.type
      ),
      (RosterUpdate(session: session, kind: .pair, entries: []), nil),
      (GroupList([]), nil), (MemberAddressQuery(member: peer.id), nil),
      (MemberAddress(member: peer.id, host: [192, 0, 2, 1], port: 1), nil),
      (AppList([chess: DiscoveryInfo()]), nil), (Ping(number: 1), nil),
      (Pong(number: 1, receivesDatagrams: true), nil),
      (peer.transport.profile, nil), (CallBack(number: 1, purpose: .stream), nil),
    ]
    let tag = MemberTag(rawValue: 1)
    let ofMesh: [any Frame] = [
      NeighbourList(session: session, author: tag, sequence: 1, forwards: true, neighbours: [tag]),
      ListSummary(session: session, isComplete: true, held: [], wanted: [tag]),
    ]
    return frames.map { (RawFrame($0), $1) } + ofMesh.map { (RawFrame($0), nil) }
      + steps.map { (RawFrame(InvitationFrame(id(), $0)), InvitationFrame.type) }
  }

  @Test func aTruncatedFrameIsRefusedByItsIDOrElseByItsType() async throws {
    try await World.runPaired { world, alice, bob, session in
      for (frame, answer) in samples(from: bob, in: session) {
        // Without their last, optional fields, these are whole frames of 0.2.0.
        let isInvite = frame.type == InvitationFrame.type && frame.body[30] == 1
        let appended = isInvite ? 4 : Self.appendedBytes[frame.type] ?? 0
        for length in frame.body.indices.dropLast(appended) {
          try await world.relink(alice, bob)
          let cut = RawFrame(type: frame.type, body: Array(frame.body.prefix(length)))
          let answers = try await world.answers(of: alice, to: cut, from: bob)
          // An ID takes 30 bytes. A status also needs its direction, which takes 12.
          if let answer, length >= (frame.type == TransferStatus.type ? 42 : 30) {
            let first = try #require(answers.first, "type \(frame.type), \(length) bytes")
            #expect(first.type == answer && first.body.prefix(30) == frame.body.prefix(30))
            #expect(try first.failure != nil)
          } else if frame.type == HistoryRequest.type, length >= 8 {
            #expect(answers == [RawFrame(HistoryPage(request: 1, through: nil))])
          } else {
            #expect(answers == [RawFrame(Unsupported(frameType: frame.type))])
          }
        }
      }
      try await world.expectChat(from: bob, to: alice, in: session)
    }
  }

  @Test func trailingBytesChangeNothing() async throws {
    var runs: [[[RawFrame]]] = []
    for trailer in [[], [9, 9, 9]] as [[UInt8]] {
      runs.append([])
      try await World.runPaired { world, alice, bob, session in
        for (frame, _) in samples(from: bob, in: session)
        where frame.type > Unsupported.type && frame.type < NeighbourList.type {
          let longer = RawFrame(type: frame.type, body: frame.body + trailer)
          let answers = try await world.answers(of: alice, to: longer, from: bob)
          #expect(try answers.allSatisfy { try $0.failure?.code != "protocol_error" })
          #expect(!answers.contains { $0.type == Unsupported.type })
          runs[runs.count - 1].append(answers)
        }
      }
    }
    #expect(runs[0] == runs[1])
  }

  @Test func anUnknownValueIsRefusedAsAProtocolError() async throws {
    try await World.runPaired { world, alice, bob, session in
      let id = session.encoded
      let cases: [(UInt8, [UInt8], answer: UInt8)] = [
        (InvitationFrame.type, id + [99], InvitationFrame.type),
        (InvitationFrame.type, id + [1] + id + "club".encoded, InvitationFrame.type),
        (ReliableMessage.type, id + id + Int64(0).encoded + [7], Receipt.type),
        (ReliableMessage.type, id + id + Int64(0).encoded + [1, 0, 0, 0, 1, 255], Receipt.type),
        (TransferOffer.type, id + id + "x".encoded + "symlink".encoded, TransferStatus.type),
        (TransferStatus.type, Self.statusWithUnknownOutcome(id, .incoming), TransferStatus.type),
        (StreamOutcome.type, id + "paused".encoded, StreamOutcome.type),
        (TransferStatus.type, id + "sideways".encoded, Unsupported.type),
        (TransferProgress.type, id + Int64(-1).encoded, Unsupported.type),
        (RosterUpdate.type, id + "club".encoded + [0, 0, 0, 0], Unsupported.type),
        (CallBack.type, UInt64(1).encoded + [99], Unsupported.type),
      ]
      for (type, body, answer) in cases {
        let frame = RawFrame(type: type, body: body)
        let first = try #require(try await world.answers(of: alice, to: frame, from: bob).first)
        #expect(first.type == answer)
        #expect(try answer == Unsupported.type || first.failure?.code == "protocol_error")
      }
    }
  }

  @Test func anUnknownTypeIsAnsweredOncePerLinkAndOnlyToAPeerThatCanReadTheAnswer() async throws {
    try await World.runLinked { world, alice, bob in
      let frame = RawFrame(type: 200, body: [1])
      let answer = RawFrame(Unsupported(frameType: 200))
      for _ in 0..<2 {
        #expect(try await world.answers(of: alice, to: frame, from: bob) == [answer])
        #expect(try await world.answers(of: alice, to: frame, from: bob) == [])
        try await world.relink(alice, bob)
      }
      for unsupported in [answer, RawFrame(type: Unsupported.type, body: [])] {
        #expect(try await world.answers(of: alice, to: unsupported, from: bob) == [])
      }
      bob.transport.capabilities = []
      #expect(try await world.answers(of: alice, to: frame, from: bob) == [])
    }
  }

  @Test func anUnreadableReceiptFailsItsMessageAndThoseBehindItKeepTheirOrder() async throws {
    try await World.runPaired { world, alice, bob, session in
      var ids: [MessageID] = []
      for text in ["a", "b", "c"] { ids.append(try #require(await alice.say(text, in: session))) }
      let receipt = RawFrame(type: Receipt.type, body: ids[0].encoded + [2])
      _ = try await world.answers(of: alice, to: receipt, from: bob)
      #expect(ids.map { alice[$0]?.delivery?[bob.id] } == [.failed, .delivered, .delivered])
      #expect(bob.record.received.map(\.id) == ids)
    }
  }

  @Test func aMessageThatThePeerCannotReadFailsAndThoseBehindItKeepTheirOrder() async throws {
    try await World.runPaired { world, alice, bob, session in
      var ids: [MessageID] = []
      for text in ["a", "b", "c"] { ids.append(try #require(await bob.say(text, in: session))) }
      let deliver = alice.transport.report
      alice.transport.report = { [ids] event in
        guard case .frame(let frame, let peer) = event, frame.body.starts(with: ids[1].encoded)
        else { return deliver?(event) ?? () }
        deliver?(.frame(RawFrame(type: frame.type, body: frame.body.dropLast(3)), from: peer))
      }
      try await world.settle()
      #expect(ids.map { bob[$0]?.delivery?[alice.id] } == [.delivered, .failed, .delivered])
      #expect(alice.record.received.map(\.text) == ["a", "c"])
    }
  }

  @Test func anUnstoredMessageThatThePeerCannotReadFails() async throws {
    try await World.runPaired { world, alice, bob, session in
      let deliver = alice.transport.report
      alice.transport.report = { event in
        guard case .frame(let frame, let peer) = event, frame.body.contains("unreadable".utf8)
        else { return deliver?(event) ?? () }
        deliver?(.frame(RawFrame(type: frame.type, body: frame.body.dropLast(3)), from: peer))
      }
      let id = await bob.post("unreadable", in: session, store: false)
      await bob.post("next", in: session, store: false)
      try await world.settle()
      #expect(bob.outcome(of: id, at: alice) == "protocol_error")
      #expect(alice.heard == ["next"])
    }
  }

  @Test func anUnreadableStepEndsItsInvitationAtBothEnds() async throws {
    try await World.runLinked { world, alice, bob in
      let id = try alice.invite(bob.id)
      try await world.settle()
      let step = RawFrame(type: InvitationFrame.type, body: id.encoded + [99])
      #expect(try await world.answers(of: alice, to: step, from: bob).count == 1)
      #expect([alice, bob].map { $0[id]?.error?.code } == ["protocol_error", "protocol_error"])
    }
  }

  @Test(arguments: [Direction.incoming, .outgoing])
  func anUnreadableStatusFailsItsTransferAtBothEnds(from direction: Direction) async throws {
    try await World.runPaired { world, alice, bob, session in
      let sender = direction == .outgoing ? bob : alice
      sender.transport.refusesBulkLinks = true
      try world.folder.write("file", "content")
      let id = try #require(await sender.send("file", in: session))
      try await world.settle()
      let status = RawFrame(
        type: TransferStatus.type, body: Self.statusWithUnknownOutcome(id.encoded, direction))
      _ = try await world.answers(of: alice, to: status, from: bob)
      #expect([alice, bob].map { $0[id]?.error?.code } == ["protocol_error", "protocol_error"])
      // A receiver answers every status of the sender, so a second answer could go on for ever.
      guard direction == .incoming else { return }
      #expect(try await world.answers(of: alice, to: status, from: bob) == [])
    }
  }

  @Test(arguments: 1...8 as ClosedRange<UInt64>)
  func noDamageCostsTheLinkOrStartsAnEndlessExchange(seed: UInt64) async throws {
    try await World.runPaired { world, alice, bob, session in
      var random = SeededRandom(seed: seed)
      for _ in 0..<300 {
        let frame = try #require(samples(from: bob, in: session).randomElement(using: &random))
          .frame
        var (type, body) = (frame.type, frame.body)
        let place = Int.random(in: body.indices, using: &random)
        switch Int.random(in: 0..<4, using: &random) {
        case 0: type = .random(in: 0...255, using: &random)
        case 1: body[place] = .random(in: 0...255, using: &random)
        case 2: body.remove(at: place)
        default: body.insert(contentsOf: random.data(count: 3), at: place)
        }
        let damaged = RawFrame(type: type, body: body)
        #expect(try await world.answers(of: alice, to: damaged, from: bob).count <= 4)
      }
      try await world.expectChat(from: bob, to: alice, in: session)
    }
  }

  private static func statusWithUnknownOutcome(_ id: [UInt8], _ direction: Direction) -> [UInt8] {
    id + direction.encoded + Int64(0).encoded + [1, 99]
  }
}

extension World {
  /// What `peer` sends until all is quiet again. The link must have stayed up.
  fileprivate func answers(of peer: SimulatedPeer, to frame: RawFrame, from other: SimulatedPeer)
    async throws -> [RawFrame]
  {
    var answers: [RawFrame] = []
    let observer = network.willDeliver
    defer { network.willDeliver = observer }
    network.willDeliver = {
      observer($0, $1, $2)
      if $1 == peer.id { answers.append($0) }
    }
    peer.transport.report?(.frame(frame, from: other.id))
    try await settle()
    try #require(network.areLinked(peer.id, other.id), "after \(frame)")
    return answers
  }

  fileprivate func relink(_ one: SimulatedPeer, _ other: SimulatedPeer) async throws {
    await link(one, other)
    try await settle()
  }

  fileprivate func expectChat(
    from sender: SimulatedPeer, to recipient: SimulatedPeer, in session: SessionID
  ) async throws {
    let id = try #require(await sender.say("still here", in: session))
    try await settle()
    #expect(sender[id]?.delivery?[recipient.id] == .delivered)
  }
}

extension RawFrame {
  /// The cause, if the frame refuses or fails something.
  fileprivate var failure: Failure? {
    get throws {
      if case .close(.failed(let cause)) = try decoded(as: InvitationFrame.self)?.step {
        return cause
      }
      if let receipt = try decoded(as: Receipt.self) { return receipt.refusal }
      if let outcome = try decoded(as: StreamOutcome.self) { return outcome.error }
      return try decoded(as: TransferStatus.self)?.shared.outcome?.failure
    }
  }
}
