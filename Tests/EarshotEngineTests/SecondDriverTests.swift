import EarshotCrypto
import EarshotDomain
import EarshotEngine
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Foundation
import Testing

/// A driver for one device that speaks no Earshot, written against the package's API alone.
@Network private final class GadgetDriver: SecondaryDriver {
  let gadget = PeerID(keyDigest: Array(repeating: 7, count: 32))
  let diagnostics = Diagnostics(checks: [], interfaces: [])
  let context: DriverContext
  let pairs: DevicePairs
  let inbox: DeviceInbox
  var texts: [String] = []
  var changes: [Transfer] = []

  private let traits = DeviceTraits(
    speaking: .init(rawValue: "gadget"), isEncrypted: false, isAuthenticated: false)

  init(_ context: DriverContext) {
    self.context = context
    pairs = DevicePairs(context, speaking: traits.protocolName)
    inbox = DeviceInbox(context)
  }

  func start() {
    context.peers.deviceFound(gadget, traits, name: DisplayName(fitting: "gadget"))
    context.report(.linkUp, gadget)
  }

  func send(_ envelope: Envelope, mode: Message.Mode, to peer: PeerID) {
    texts.append(String(decoding: envelope.body, as: UTF8.self))
    context.report(.receipt(envelope.id, refusal: nil), gadget)
  }

  func openPair(with peer: PeerID) { pairs.open(with: peer) }
  func transferChanged(_ transfer: Transfer) { changes.append(transfer) }
  func forget(_ deleted: Set<SendID>, with peer: PeerID) {}
  func pairEnded(with peer: PeerID) {}
  func use(_ pin: PIN, for send: SendID) {}
  func stop() {}
  func settingsChanged() {}
  func waitForSettings() {}
}

private struct MemorySource: ContentSource {
  let id: TransferID
  let bytes: [UInt8]
  var step = 0

  func open() -> TransferID { id }
  func acknowledge(_ position: ContentPosition) {}
  func close() {}

  mutating func next(into buffer: UnsafeMutableRawBufferPointer) -> ContentPiece {
    defer { step += 1 }
    buffer.copyBytes(from: bytes)
    return [
      .entry(ContentEntry(path: .top, kind: .file, permissions: 0o644, modified: nil)),
      .data(UnsafeRawBufferPointer(rebasing: buffer[..<bytes.count])),
      .endOfFile(.sha256(SHA256Digest(SHA256.digest(bytes)))), .end,
    ][step]
  }
}

@Suite @Network struct SecondDriverTests {
  /// Runs `test` on a gateway that has a pair with the gadget, and has restarted since.
  private func withGadget(
    _ test: @escaping @Network (World, SimulatedPeer, GadgetDriver, SessionID) async throws -> Void
  ) async throws {
    try await World.runLinked { world, alice, _ in
      var latest: GadgetDriver?
      alice.otherDrivers.append {
        latest = GadgetDriver($0)
        return latest!
      }
      try await world.crash(alice)
      _ = try alice.invite(try #require(latest).gadget)
      await Network.untilIdle()
      let pair = try #require(latest?.pairs.all.values.first)
      try await world.crash(alice)
      try await test(world, alice, try #require(latest), pair)
    }
  }

  @Test func messagesGoBothWaysThroughTheSameHistory() async throws {
    try await withGadget { _, alice, driver, pair in
      let sent = try #require(await alice.say("ping", in: pair))
      #expect(driver.texts == ["ping"])
      #expect(alice[sent]?.delivery == [driver.gadget: .delivered])

      try await driver.inbox.store("pong", from: driver.gadget, in: pair)
      let history = try await alice.gateway.messages.list(
        PageRequest(), in: pair.rawValue, matching: nil)
      #expect(history.items.map(\.text) == ["ping", "pong"])
      await alice.leave(pair)
      #expect(alice.open.isEmpty)
    }
  }

  @Test func filesGoBothWaysThroughTheSameRecordsAndStaging() async throws {
    try await withGadget { world, alice, driver, pair in
      let transfers = driver.context.deviceTransfers
      let sent = try await alice.queueWork(in: pair, of: world).transfer
      var reader = try OutgoingReader(#require(transfers.files(of: sent)))
      guard case .file(let file) = try reader.next() else { throw CancellationError() }
      #expect(try file.read(upTo: 100, at: 0) == Array("Numbers.".utf8))
      transfers.settle(sent, as: .completed(nil))

      let summary = TransferSummary(
        name: FileName(fitting: "photo"), kind: .file, size: 3, files: 1)
      let id = try await transfers.admit([summary], from: driver.gadget, in: pair)[0].id
      let received = await transfers.receive(id, from: MemorySource(id: id, bytes: [1, 2, 3]))
      #expect(
        [alice[sent]?.state, alice[id]?.state, received?.state] == [
          .completed, .completed, .completed,
        ])
      #expect(driver.changes.last == received)
      #expect(FileManager.default.contents(atPath: alice.downloads + "/photo") == Data([1, 2, 3]))
    }
  }

  @Test func aDevicesQuestionExpiresAndWorkForItWaitsAWeek() async throws {
    try await withGadget { world, alice, driver, pair in
      let invitation = driver.pairs.invitation(from: driver.gadget)
      var answers = 0
      driver.pairs.ask(invitation) { _ in answers += 1 }
      await world.pass(DevicePairs.timeout - .seconds(1))
      #expect(alice[invitation.id]?.state == .pending && answers == 0)
      await world.pass(.seconds(1))
      #expect(alice[invitation.id]?.state == .expired && answers == 1)

      driver.context.report(.linkDown(.notLinked), driver.gadget)
      driver.context.peers.deviceLost(driver.gadget)
      let sent = try await alice.queueWork(in: pair, of: world).transfer
      await world.pass(Limits.absence - .seconds(120))
      #expect(alice[sent]?.state == .queued && driver.texts.isEmpty)
      await world.pass(.seconds(240))
      #expect(driver.changes.last?.error?.code == "peer_absent")
    }
  }

  @Test func whatItsProtocolLacksIsRefused() async throws {
    try await withGadget { _, alice, driver, pair in
      let group = await alice.makeGroup()
      let invitation = #expect(throws: Failure.self) {
        try alice.invite(driver.gadget, into: group)
      }
      let stream = await #expect(throws: Failure.self) {
        try await alice.gateway.streams.send(named: "log", in: pair.rawValue, to: nil) { nil }
      }
      #expect([invitation?.code, stream?.code] == ["not_supported", "not_supported"])
    }
  }
}
