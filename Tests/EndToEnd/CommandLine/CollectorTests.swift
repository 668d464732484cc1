import Foundation
import TestSupport
import Testing

/// `earshot events | jq`, as the manual has it.
@Suite(.endToEnd, .needs("jq")) struct CollectorTests {
  private func collect(beside gateway: TestGateway, _ arguments: String, jq filter: String)
    async throws -> TestProcess
  {
    try await gateway.host.launch(
      TestHost.bash(
        "\(Programs.earshot) events \(arguments) --json | jq --unbuffered -r '\(filter)'"),
      environment: gateway.commandEnvironment)
  }

  private func lines(of collector: TestProcess) throws -> [String] {
    try collector.output.split(separator: "\n").map(String.init)
  }

  @Test func itGetsEachOf3000MessagesOnceAndInOrderAcrossThreeKills() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let collector = try await collect(
      beside: bob, "message.received", jq: #".data.text // (.event | select(. == "ready"))"#)
    try await collector.waitForOutput("ready")
    let texts = (1...3000).map(String.init)
    for round in 0..<3 {
      // The first kill comes before any event, and the others in the middle of a burst.
      try await bob.kill()
      for text in texts[round * 1000..<(round + 1) * 1000] {
        try await alice.say(text, in: session)
      }
      try await bob.start()
      try await bob.wait(for: "/sessions/\(session)/messages?before=end&limit=1") {
        $0.items[0].text.string.flatMap { Int($0) } ?? 0 > round * 1000
      }
    }
    try await collector.waitForOutput("\n3000")
    #expect(try lines(of: collector) == ["ready"] + texts)
  }

  @Test func startedBeforeOrJustAfterItsGatewayItSeesTheFilesThatWereQueued() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.stop()
    var transfers: [String] = []
    for number in 1...5 {
      transfers.append(try await alice.upload("Text", as: "\(number).txt", in: session))
    }
    let filter = #".data | select(.state == "completed") | .path // empty"#
    let before = try await collect(beside: bob, "transfer.updated", jq: filter)
    try await before.waitForOutput("Waiting")
    try await bob.start()
    let after = try await collect(beside: bob, "transfer.updated", jq: filter)
    for transfer in transfers { try await bob.settle(transfer) }
    for collector in [before, after] {
      try await eventually("it has seen five") { try lines(of: collector).count >= 5 }
      #expect(try lines(of: collector).sorted() == (1...5).map { "\(bob.downloads)/\($0).txt" })
    }
  }

  @Test func sinceGoesOnFromAnEventThatAnEarlierRunShowed() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let first = try await collect(beside: bob, "message --count 1", jq: ".id // .event")
    try await first.waitForOutput("ready")
    for text in ["one", "two"] { try await alice.say(text, in: session) }
    try await first.wait()
    try await bob.settle(alice.upload("Text", as: "a.txt", in: session))
    try await bob.kill()
    #expect(try await bob.attempt("events", "--wait", "0").status == 3)
    try await bob.start()

    let id = try #require(try lines(of: first).last)
    let rest = try await collect(
      beside: bob, "--count 2 --since ' \(id)'", jq: ".data | .text // .name // empty")
    #expect(try await rest.wait().output == "two\na.txt")
    #expect(try await bob.attempt("events", "--since", "é").errors.contains("is no event's ID"))
  }

  @Test(.needsReleases, arguments: try Build.releases(named: "0.2.0"))
  func anIDOfAReleaseGetsWhatArrivedSinceTheUpgrade(release: Build) async throws {
    let (alice, bob, session) = try await MixedBuilds(alice: .current, bob: release)
      .pairedGateways()
    let feed = try await bob.events("types=message")
    try await alice.say("old", in: session)
    try await feed.next("message.received")
    try await bob.stop()
    try await alice.say("new", in: session)
    try await Build.current.start(bob)
    try await bob.hear("new", in: session)
    let replay = try await bob.events("types=message", after: feed.entries.last?.id)
    #expect(replay.entries.map { $0.data.text.string ?? $0.name } == ["new", "reset", "ready"])
  }
}
