import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct AppDiscoveryTests {
  @Test func appsMeetThroughARelayAlone() async throws {
    let relay = try await TestRelay.start()
    let options = ["--relay", relay.link, "--relay-only"]
    let (alice, bob) = try await twoGateways(options: options)
    let (chess, theirs, session) = try await pairedApps("chess", on: alice, bob)
    try await chess.chat(with: theirs, in: session)
    #expect(try await chess.get("/peers/bob").route == "relay")
  }

  @Test func allAppsAtOnceAreFoundWithTheirFullInfo() async throws {
    let (alice, bob) = try await twoGateways()
    var running: [TestApp] = []
    let info: DynamicJSON = [
      "a": String(repeating: "x", count: 240), "b": String(repeating: "y", count: 240),
    ]
    for number in 10..<42 {
      running.append(try await TestApp("fifteen-long-\(number)", on: alice))
      try await running.last?.patch("/self", ["info": info])
    }
    try await bob.wait(for: "/peers/alice") { $0.apps.array.count == 32 }
    let last = try await TestApp("fifteen-long-41", on: bob)
    try await last.wait(for: "/peers/alice") { $0.found == true && $0.info == info }
    withExtendedLifetime(running) {}
  }

  @Test(.needsReleases, arguments: try Build.releases(named: "0.2.0"))
  func aReleaseStaysAPeerOfAGatewayWithApps(release: Build) async throws {
    let (alice, bob, session) = try await MixedBuilds(alice: .current, bob: release)
      .pairedGateways()
    let chess = try await TestApp("chess", on: alice)
    #expect(
      try await chess.request("POST", "/invitations", ["peer": bob.id]).problem
        == "404 unknown_peer")
    let path = "/sessions/\(session)/messages"
    try await alice.post(path, ["text": "with all fields", "ttl": 600, "to": ["bob"]])
    try await bob.hear("with all fields", in: session)
    let unstored = try await alice.post(path, ["text": "not stored", "store": false])
    #expect(unstored.errors[bob.id].code == "peer_too_old")

    let invitation = try await bob.invite(alice, ["session": try await bob.post("/sessions").id])
    try await alice.post("/invitations/\(invitation.id)/decline", ["reason": "Later"])
    try await bob.wait(for: "/invitations/\(invitation.id)", toBe: "declined")
    try await alice.chat(with: bob, in: session)
  }
}
