import Foundation
import TestSupport
import Testing

/// Tests/Fixtures has, for each release, the folders of two gateways as that release left them.
/// Every later version must open them without loss. Their keys were made for this test and protect
/// nothing.
@Suite(.endToEnd, .needs("faketime"), .unsanitized) struct ReleasedFolderTests {
  static let fixtures = "\(Programs.checkout)/Tests/Fixtures"
  /// Stored paths are absolute, so each gateway sees its folder at the same place in every run.
  let folders = ["--data-dir", "/mnt/data", "--downloads", "/mnt/downloads"]
  let content = (0..<200_000).map { "line \($0 % 100)\n" }.joined()

  func gateway(_ name: String, environment: [String: String?] = [:]) async throws -> TestGateway {
    let gateway = try await TestGateway(
      name, on: .start(), options: folders,
      environment: environment.merging(["EARSHOT_NAME": nil]) { $1 })
    try await gateway.host.run(["mount", "--bind", gateway.folder.path, "/mnt"])
    return gateway
  }

  /// What callers can read of a gateway that has no peer in reach.
  func snapshot(of gateway: TestGateway) async throws -> DynamicJSON {
    let me = try await gateway.get("/self").object.filter {
      $0.key != "port" && $0.key != "version"
    }
    let sessions = try await gateway.list("/sessions")
    var messages: [DynamicJSON] = []
    for session in sessions {
      messages += try await gateway.list("/sessions/\(session.id)/messages")
    }
    let peers = try await gateway.list("/peers").map {
      DynamicJSON.fields($0.object.filter { $0.key != "error" })
    }
    return [
      "self": DynamicJSON.fields(me), "token": try gateway.token, "peers": peers,
      "sessions": sessions,
      "messages": messages, "transfers": try await gateway.list("/transfers"),
      "apps": try await gateway.list("/apps"),
    ]
  }

  @Test(arguments: try FileManager.default.contentsOfDirectory(atPath: fixtures))
  func aReleasesFoldersOpenWholeAndFinishWhatWasUnderWay(fixture: String) async throws {
    let host = try await TestHost.start()
    try await host.run(["tar", "--no-same-owner", "-xf", "\(Self.fixtures)/\(fixture)"])
    let written = try #require(Double(host.folder.text("written")))
    // The deadlines that a release stored as dates have passed by then, but no gateway saw that.
    let clock = try await host.fakeClock([
      "FAKETIME": String(format: "%+d", Int(written + 8 * 86_400 - Date.now.timeIntervalSince1970)),
      "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1",
    ])
    let (alice, bob) = try await (
      gateway("alice", environment: clock), gateway("bob", environment: clock)
    )
    try await alice.wire.cut()
    for gateway in [alice, bob] {
      try await host.shell("cp -a \(gateway.name)/. \(gateway.folder)")
      try await gateway.start()
      let then = try DynamicJSON(parsing: gateway.folder.read("snapshot.json"))
      #expect(try await snapshot(of: gateway).holds(then), "\(gateway.name) had \(then)")
    }

    try await alice.wire.repair()
    let pair = try #require(try await alice.list("/sessions").last?.id.string)
    let queued = try await bob.hear("Queued", in: pair)
    let again = try await alice.post(
      "/sessions/\(pair)/messages", ["text": "Queued"], headers: ["Idempotency-Key": "k"])
    #expect(again.id == queued.id)
    let paused = try await alice.list("/transfers?state=paused")
    try #require(!paused.isEmpty)
    for half in paused {
      try await alice.post("/transfers/\(half.id)/resume")
      try await bob.settle("/transfers/\(half.id)")
      #expect(try bob.folder.text("downloads/\(half.name)") == content)
    }
    for session in try await alice.list("/sessions") where session.state == "open" {
      try await alice.chat(with: bob, in: "\(session.id)")
    }
    guard !["0.1.0.tar.gz", "0.2.0.tar.gz"].contains(fixture) else { return }
    try await expectTheAppToGoOn(at: alice, bob)
    try alice.folder.write("Photos/b", "third")
    let update = try await updatePhotos(at: alice, in: pair)
    #expect(update.unchanged == 2 && update.replaced == 1 && update.conflicts == 0, "\(update)")
    let versions = try await bob.shell("cat downloads/.earshot-versions/*/{Photos/?,updated.txt}")
    #expect(versions == "firstfirstfirst")
  }

  @discardableResult
  func updatePhotos(at alice: TestGateway, in pair: String) async throws -> DynamicJSON {
    let sent = try await alice.post(
      "/sessions/\(pair)/transfers", ["path": "/mnt/Photos", "update": true])
    return try await alice.settle("/transfers/\(sent.items[0].id)")
  }

  private func expectTheAppToGoOn(at alice: TestGateway, _ bob: TestGateway) async throws {
    let one = try await TestApp("sensors", on: alice, token: alice.folder.text("app-token"))
    let other = try await TestApp("sensors", on: bob, token: bob.folder.text("app-token"))
    let session = try #require(await one.list("/sessions").first?.id.string)
    try await one.chat(with: other, in: session)
    #expect(try await other.texts(in: session).count == 4)
  }
}

extension DynamicJSON {
  /// Equal, but for fields that have been added since.
  fileprivate func holds(_ earlier: DynamicJSON) -> Bool {
    switch (self, earlier) {
    case (.fields, .fields(let fields)): fields.allSatisfy { self[$0.key].holds($0.value) }
    case (.list(let now), .list(let then)):
      now.count == then.count && zip(now, then).allSatisfy { $0.holds($1) }
    default: self == earlier
    }
  }
}
