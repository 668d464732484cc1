import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import Testing

@testable import EarshotEngine

/// Keys cost nothing, so whatever is kept for each of them must have a bound.
@Suite @Network struct StrangerTests {
  @Test func aStrangerIsAnsweredWithoutTheDatabase() async throws {
    try await World.run(peers: 3) { world in
      let (alice, bob, stranger) = (world.peers[0], world.peers[1], world.peers[2])
      let group = try await world.makeGroup(of: alice, bob)
      var answers: [UInt8] = []
      world.network.willDeliver = { frame, sender, _ in
        if sender == alice.id { answers.append(frame.type) }
      }
      alice.disk.hold()
      await world.link(alice, stranger)
      let summary = TransferSummary(name: FileName(fitting: "a"), kind: .file, size: 1, files: 1)
      await alice.receive(
        TransferOffer(id: .random(), session: group, summary: summary, pause: .init()),
        from: stranger)
      await alice.receive(
        TransferStatus(id: .random(), direction: .outgoing, shared: .init()), from: stranger)
      await alice.receive(ReliableMessage(envelope(in: group)), from: stranger)
      await alice.receive(UnstoredMessage(number: 1, envelope(in: group)), from: stranger)
      try await world.settle()
      #expect(
        answers == [
          AppList.type, GroupList.type, TransferStatus.type, TransferStatus.type, Receipt.type,
          UnstoredReceipt.type,
        ])
      #expect(!alice.disk.release())
    }
  }

  @Test func refusalsAreRememberedForALimitedNumberOfFormerMembers() async throws {
    try await World.runPaired { world, alice, _, pair in
      let context = alice.gateway.peers.context
      let inbox = Inbox(
        context, folder: alice.gateway.folder, sessions: alice.context.sessions,
        unstored: alice.gateway.unstoredInbox, drivers: alice.gateway.peers.drivers)
      for key in NumberedKey.extras(0..<2 * Inbox.maxTrackedFlows) {
        alice.context.peers.remember(key.id, as: DisplayName(fitting: "former"))
        inbox.receive(envelope(in: pair), mode: .reliable, from: key.id)
      }
      try await world.settle()
      #expect((1...Inbox.maxTrackedFlows).contains(inbox.unrecordedRefusals.count))
    }
  }

  private func envelope(in session: SessionID) -> Envelope {
    Envelope(id: .random(), session: session, sentAt: 0, isText: true, body: [])
  }
}
