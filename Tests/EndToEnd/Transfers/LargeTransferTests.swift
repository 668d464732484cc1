import Foundation
import TestSupport
import Testing

@Suite(.endToEnd, .long, .serialized) struct LargeTransferTests {
  /// Chats until the transfer is settled, and checks what memory the two ends needed for it.
  private func chatThrough(
    _ what: String, _ transfer: String, _ alice: TestGateway, _ bob: TestGateway, _ session: String
  ) async throws {
    var (rounds, slowest) = (0, Duration.zero)
    try await eventually("\(what) is settled", within: .seconds(1200)) {
      guard try await bob.get(transfer + "?wait=1").finishedAt == .null else { return true }
      let start = ContinuousClock.now
      let message = try await alice.say("still there?", in: session)
      let delivery = try await alice.get("/messages/\(message.id)?wait=45").delivery
      #expect(delivery[bob.id] == "delivered")
      (rounds, slowest) = (rounds + 1, max(slowest, .now - start))
      return false
    }
    try await bob.settle(transfer)
    let peaks = try [alice, bob].map { try $0.peakMemory() >> 20 }
    print(
      "\(what): peak memory \(peaks) MiB; \(rounds) messages meanwhile, the slowest in \(slowest)")
    #expect(peaks.allSatisfy { $0 < 64 } && rounds > 0)
  }

  @Test(arguments: ["by path", "by upload"])
  func aFileOfOverFourGibibytesArrivesInFlatMemory(how: String) async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.shell("head -c 1M /dev/urandom > huge; truncate -s 4G huge; printf x >> huge")
    if how == "by path" {
      _ = try await alice.send(path: alice.folder["huge"], in: session)
    } else {
      _ = try await alice.host.launch(
        ["curl", "-fsS", "-T", alice.folder["huge"], "\(alice.api)/sessions/\(session)/files/"])
    }
    let offered = try await bob.wait(for: "/transfers") { !$0.items.array.isEmpty }.items[0]
    #expect(offered.size == 1 << 32 + 1)
    try await chatThrough("4 GiB + 1 \(how)", "/transfers/\(offered.id)", alice, bob, session)
    try await bob.shell("cmp downloads/huge \(alice.folder["huge"])", within: .seconds(600))
  }

  @Test func aHundredThousandFilesArriveInFlatMemory() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.shell(
      "for n in {1..100}; do mkdir -p many/$n; seq 1000 | split -l 1 -a 3 - many/$n/; done",
      within: .seconds(600))
    let transfer = try await alice.send(path: alice.folder["many"], in: session)
    #expect(try await bob.wait(for: transfer) { _ in true }.files == 100_000)
    try await chatThrough("100,000 files", transfer, alice, bob, session)
    try await bob.shell("diff -r downloads/many \(alice.folder["many"])", within: .seconds(600))
  }

  @Test(arguments: ["alice", "bob"])
  func aGibibyteThatIsKilledMidwaySendsLittleAgain(victim: String) async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.shell("head -c 1G /dev/urandom > big", within: .seconds(600))
    let sentAgain = try await bytesSentAgain(
      killing: victim == "alice" ? alice : bob, at: 512 << 20, megabitsPerSecond: 4000,
      of: alice.folder["big"], alice, bob, session)
    print("1 GiB with \(victim) killed: \(sentAgain >> 20) MiB more on the wire, headers included")
    #expect(sentAgain <= 32 << 20)
    let digest = try await alice.sha256("big")
    #expect(try await bob.list("/transfers")[0].sha256 == digest)
    #expect(try await bob.sha256("downloads/big") == digest)
  }
}
