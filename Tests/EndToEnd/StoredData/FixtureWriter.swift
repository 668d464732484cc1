import EarshotModels
import Foundation
import TestSupport
import Testing

/// Has two gateways store one of everything, and keeps their folders in Tests/Fixtures.
extension ReleasedFolderTests {
  @Test(
    .enabled(
      if: ProcessInfo.processInfo.environment["EARSHOT_WRITE_FIXTURE"] == "1",
      "It is run for a release."))
  func writeTheFixtureOfThisVersion() async throws {
    let (alice, bob) = try await (gateway("alice"), gateway("bob"))
    for gateway in [alice, bob] {
      try await gateway.start()
      try await gateway.patch(
        "/self",
        [
          "name": "\(gateway.name) é", "info": ["room": "4"] as DynamicJSON, "accept": "trusted",
          "sendLimit": 50_000_000, "forwarding": false, "localsend": true, "localsendPin": "1234",
        ])
    }
    let stranger = try await TestGateway.start("stranger")
    for (one, other, shared) in [
      (alice, bob, "trusted"), (bob, alice, "trusted"), (alice, stranger, "blocked"),
    ] {
      try await one.find(other)
      try await one.patch("/peers/\(other.id)", .fields([shared: true]))
    }
    try await stranger.stop()
    try await alice.post("/peers", ["address": bob.peerAddress()])
    try await storeGroups(at: alice, with: bob)
    try await storeAnApp(at: alice, with: bob)
    let ended = try await alice.pair(with: bob)
    try await alice.chat(with: bob, in: ended)
    try await bob.post("/sessions/\(ended)/leave")
    try await alice.wait(for: "/sessions/\(ended)", toBe: "ended")

    let pair = try await alice.pair(with: bob)
    try await alice.post("/sessions/\(pair)/messages", ["data": "AAH/"])
    try await alice.settle(alice.upload("whole", as: "whole.txt", in: pair))
    try await alice.settle(alice.upload("first", as: "updated.txt", in: pair))
    try await storeABackup(at: alice, in: pair)
    try await alice.patch("/sessions/\(pair)", ["keepSeconds": 31_536_000])
    try await alice.wire.shape(megabitsPerSecond: 1)
    for target in ["half.txt", "updated.txt?update=true"] {
      let sent = try await alice.put("/sessions/\(pair)/files/\(target)", Data(content.utf8))
      let half = "/transfers/\(sent.items[0].id)"
      try await bob.wait(for: half) { $0.transferred.int ?? 0 > 0 }
      try await bob.post("\(half)/pause")
      try await alice.wait(for: half, toBe: "paused")
    }
    try await alice.wire.cut()
    try await alice.post(
      "/sessions/\(pair)/messages", ["text": "Queued"], headers: ["Idempotency-Key": "k"])

    for gateway in [alice, bob] {
      try await gateway.restart()
      try await gateway.folder.write("snapshot.json", snapshot(of: gateway).encoded())
      try await gateway.stop()
      try await alice.host.shell("cp -a \(gateway.folder) \(gateway.name)")
    }
    try await alice.host.shell(
      """
      printf %s "$(date +%s)" > written
      set -o noclobber
      tar --format posix --owner 0 --group 0 -cz written alice bob \\
        > \(Self.fixtures)/\(earshotVersion).tar.gz
      """)
  }

  private func storeGroups(at alice: TestGateway, with bob: TestGateway) async throws {
    let kinds: [DynamicJSON] = [
      ["name": "Team"], ["name": "Class", "hosted": true, "joining": "ask", "talk": "host"],
      ["name": "Survey", "history": "shared"],
    ]
    for kind in kinds {
      let group = try await alice.post("/sessions", kind).id.description
      try await alice.bring(bob, into: group)
      try await alice.chat(with: bob, in: group)
    }
  }

  private func storeAnApp(at alice: TestGateway, with bob: TestGateway) async throws {
    let (one, other, session) = try await pairedApps("sensors", on: alice, bob)
    try await one.chat(with: other, in: session)
    for app in [one, other] { try app.gateway.folder.write("app-token", app.token) }
  }

  /// A copy that has been updated once, so that an earlier version is kept.
  private func storeABackup(at alice: TestGateway, in pair: String) async throws {
    for name in ["a", "b", "deep/c"] { try alice.folder.write("Photos/\(name)", "first") }
    try await updatePhotos(at: alice, in: pair)
    try alice.folder.write("Photos/a", "second")
    try await updatePhotos(at: alice, in: pair)
  }
}
