import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct ForwardingTests {
  @Test func theEndsOfALineOfFiveDoEverythingAndTheMiddleReadsNothing() async throws {
    let line = try await MeshLayout.line(of: 5)
    let (first, last, group) = (line[0], line[4], line.group)
    try await line.waitForPath(0, via: [1, 2, 3], 4)
    try await first.wait(for: "/sessions/\(group)") { session in
      (1...4).allSatisfy { number in
        let member = session.members[number - 1]
        let neighbours = [number - 1, number + 1].filter { $0 < 5 }.map { line[$0].id }
        return member.via.array.map(\.description) == (1..<number).map { line[$0].id }
          && member.neighbours.array.map(\.description) == neighbours.sorted()
      }
    }
    try await line.waitForTunnels(4, at: 2)
    try await first.chat(with: last, in: group)

    // The tunnel's bytes are bare on this wire, so it shows just what the forwarder gets.
    let large = try await line[2].wire.count(.init(matching: "meta l4proto tcp meta length gt 700"))
    let readable = try await line[2].wire.count(.init(matching: "@th,4800,32 0x5a5a5a5a"))
    let pair = try await first.invite(last)
    try await last.post("/invitations/\(pair.id)/accept")
    let session = try await first.wait(for: "/invitations/\(pair.id)", toBe: "accepted").session
    let secret = Data(repeating: 0x5A, count: 3 << 20)
    try await FileInFlight("secret.bin", secret, from: last, to: first, in: "\(session)").arrive()
    try await FileInFlight("secret.bin", secret, from: first, to: last, in: "\(session)").arrive()
    let feed = try await last.events("types=message")
    try await eventually("an unreliable message arrives") {
      try await first.post(
        "/sessions/\(session)/messages", ["data": secret.prefix(1100), "mode": "unreliable"])
      return feed.all("message.received").contains { $0.mode == "unreliable" }
    }
    let stream = "sessions/\(session)/streams/log"
    let reader = try await last.host.launch(
      TestHost.bash(
        "curl -fsSN '\(last.api)/\(stream)?wait=60' | cmp - \(first.folder["secret.bin"])"))
    try await first.host.curl("-T", first.folder["secret.bin"], "\(first.api)/\(stream)")
    #expect(try await reader.wait().status == 0)
    #expect(try await large() > 100)
    #expect(try await readable() == 0)

    let second = try await first.post("/sessions", [:]).id.description
    let invitation = try await first.invite(last, ["session": second])
    try await last.post("/invitations/\(invitation.id)/accept")
    try await last.wait(for: "/sessions/\(second)", toBe: "open")
    try await last.chat(with: first, in: second)
    // Only the tunnels of control links are left.
    try await line.waitForTunnels(4, at: 2)
  }

  @Test(arguments: [true, false])
  func aRingOutlivesTheLossOfAForwarderMidTransferAndHeals(isKilled: Bool) async throws {
    let ring = try await MeshLayout.ring(of: 4)
    let (alice, bob) = (ring[0], ring[2])
    try await ring.waitForPath(2, via: [], 3)
    try await alice.see(bob, "connected")
    try await alice.wire.shape(megabitsPerSecond: 4)
    let session = try await alice.invite(bob)
    try await bob.post("/invitations/\(session.id)/accept")
    let pair = try await alice.wait(for: "/invitations/\(session.id)", toBe: "accepted").session
    let file = try await FileInFlight(bytes: 48 << 20, from: alice, to: bob, in: "\(pair)")
    try await file.advance()

    let forwarder = try #require(await ring.via(0, 2).first)
    if isKilled {
      try await ring[forwarder].kill()
    } else {
      try await ring[forwarder].wire.cut(from: [bob.host])
    }
    try await ring.waitForPath(0, via: [4 - forwarder], 2)
    try await file.advance()
    try await alice.chat(with: bob, in: ring.group)
    if !isKilled { try await ring.waitForPath(forwarder, via: [0, 4 - forwarder], 2) }

    for member in ring.members { try await member.wire.repair() }
    try await ring.waitForPath(0, via: [], 2)
    try await alice.wire.removeShaping()
    try await file.arrive()
    try await ring.waitForTunnels(0, at: 4 - forwarder)
  }

  @Test func aShorterPathIsTakenWhenItAppears() async throws {
    let line = try await MeshLayout.line(of: 4)
    try await line.waitForPath(0, via: [1, 2], 3)
    try await line[2].wire.repair()
    try await line.waitForPath(0, via: [2], 3)
  }

  @Test func aSlowRelayGivesWayToAMemberAndStandsInForIt() async throws {
    let relay = try await TestRelay.start()
    let proxy = try await TestProxy(allowing: relay.address)
    proxy.delay(by: .milliseconds(100))
    let hub = try await TestGateway.start("hub")
    try await hub.patch("/self", ["forwarding": false])
    let group = try await hub.post("/sessions", [:]).id.description
    var ends: [TestGateway] = []
    for name in ["alice", "bob"] {
      let end = try await TestGateway.start(
        name, relay: relay.link, environment: ["http_proxy": proxy.url])
      try await end.post("/peers", ["address": hub.peerAddress()])
      try await hub.bring(end, into: group)
      ends.append(end)
    }
    let layout = MeshLayout(members: [hub] + ends, group: group)
    try await ends[0].waitForRoute(to: ends[1], by: "relay")
    #expect(try await layout.via(1, 2) == [])
    try await hub.patch("/self", ["forwarding": true])
    try await layout.waitForPath(1, via: [0], 2)
    try await hub.kill()
    try await ends[0].chat(with: ends[1], in: group)
    #expect(try await layout.via(1, 2) == [])
  }

  @Test func turningForwardingOffEndsTunnelsAndIsRemembered() async throws {
    let line = try await MeshLayout.line(of: 3)
    try await line.waitForPath(0, via: [1], 2)
    #expect(try await line[1].get("/self").forwarding == true)
    #expect(try await line[1].patch("/self", ["forwarding": false]).forwarding == false)
    try await line[0].see(line[2], "notConnected")
    try await line.waitForTunnels(0, at: 1)
    try await line[0].say("Later", in: line.group)

    try await line[1].restart()
    #expect(try await line[1].get("/self").forwarding == false)
    try await line[1].restart(options: ["--forwarding=false"])
    #expect(try await line[1].get("/self").locked == ["forwarding"])
    let refusal = try await line[1].request("PATCH", "/self", ["forwarding": true])
    #expect(try refusal.json.code == "setting_locked")
    // The lists have come round, and show a way that the middle does not offer.
    try await line[0].wait(for: "/sessions/\(line.group)") {
      $0.members[0].neighbours.array.count == 2 && $0.members[1].neighbours == [line[1].id]
    }
    #expect(try await line[2].texts(in: line.group) == [])

    try await line[1].restart()
    try await line[1].patch("/self", ["forwarding": true])
    try await line[2].hear("Later", in: line.group)
  }

  @Test func aBlockOrTheForwardersLeavingEndsItsTunnels() async throws {
    let line = try await MeshLayout.line(of: 3)
    try await line.waitForPath(0, via: [1], 2)
    try await line[1].patch("/peers/\(line[2].id)", ["blocked": true])
    try await line[0].see(line[2], "notConnected")
    try await line[1].patch("/peers/\(line[2].id)", ["blocked": false])
    try await line.waitForPath(0, via: [1], 2)

    // Pairs keep its links to both, and are no reason to forward.
    for end in [0, 2] { try await line[1].pair(with: line[end]) }
    try await line[1].post("/sessions/\(line.group)/leave")
    try await line[0].see(line[2], "notConnected")
    try await line.waitForTunnels(0, at: 1)
  }

  @Test func theHostCarriesNothingForAMemberThatItHasRemoved() async throws {
    let star = try await MeshLayout(4, isHosted: true) { lower, _ in lower == 0 }
    try await star.waitForTunnels(3, at: 0)
    // Their pair would go on using the tunnel.
    let pair = try await star[1].invite(star[3])
    try await star[3].post("/invitations/\(pair.id)/accept")
    try await star[1].wait(for: "/invitations/\(pair.id)", toBe: "accepted")
    try await star[0].delete("/sessions/\(star.group)/members/\(star[3].id)")
    #expect(try await star[3].wait(for: "/sessions/\(star.group)", toBe: "ended").removed == true)
    try await star[1].see(star[3], "notConnected")
    try await star.waitForTunnels(1, at: 0)
    try await star[1].chat(with: star[2], in: star.group)
  }

  @Test func whatAMemberQueuedBeforeItLeftStillCrosses() async throws {
    let line = try await MeshLayout.line(of: 3)
    try await line.waitForPath(0, via: [1], 2)
    line[0].freeze()
    let path = try await line[2].post(
      "/sessions/\(line.group)/transfers",
      ["path": line[2].folder.write("notes.txt", "Bye"), "to": [line[0].id]]
    ).items[0].id
    try await line[2].post("/sessions/\(line.group)/leave")
    try await line[1].wait(for: "/sessions/\(line.group)") { $0.members.array.count == 1 }
    line[0].thaw()
    try await line[2].wait(for: "/transfers/\(path)", toBe: "completed")
  }

  @Test func aHopWorksWhereOnlyOneSideCanDial() async throws {
    let hub = try await TestGateway.start("hub")
    let group = try await hub.post("/sessions", [:]).id.description
    var ends: [TestGateway] = []
    for name in ["alice", "bob"] {
      let end = try await TestGateway.start(name, on: .start(.behindNAT))
      try await end.post("/peers", ["address": hub.peerAddress()])
      try await hub.bring(end, into: group)
      ends.append(end)
    }
    #expect(try await ends[0].see(ends[1], "connected").via == [hub.id])
    try await ends[0].chat(with: ends[1], in: group)
    let sent = try await ends[1].post(
      "/sessions/\(group)/transfers",
      ["path": ends[1].folder.write("notes.txt", "Hello"), "to": [ends[0].id]])
    try await ends[0].wait(for: "/transfers/\(sent.items[0].id)", toBe: "completed")
  }

  @Test(.needsReleases, arguments: try Build.releases(named: "0.2.0"))
  func anEarlierReleaseStaysAFullMemberBesideTunnels(release: Build) async throws {
    // 0 and 2 are joined through 1 and through 3, which is old and in everyone's range.
    let layout = try await MeshLayout(4, builds: [3: release]) { ($0, $1) != (0, 2) }
    try await layout.waitForPath(0, via: [1], 2)
    for member in 0...2 { try await layout[3].chat(with: layout[member], in: layout.group) }
    try await layout[1].kill()
    try await layout[0].see(layout[2], "notConnected")
    try await layout[3].chat(with: layout[2], in: layout.group)
    #expect(try !layout[3].log.contains("is down: The gateways do not understand"))
  }

  @Test(.long, .heavy)
  func aHubCarriesAStarOfThirtyAndTakesItUpAgainAfterARestart() async throws {
    let star = try await MeshLayout(30) { lower, _ in lower == 0 }
    for _ in 1...2 {
      for member in star.members {
        try await member.wait(for: "/sessions/\(star.group)", within: .seconds(300)) {
          $0.members.array.count { $0.state == "connected" } == 29
        }
      }
      try await star.waitForTunnels(29 * 28 / 2, at: 0)
      #expect(try star[0].process.statusValue("Threads") < 20)
      try await star[7].chat(with: star[23], in: star.group)
      try await star[0].restart()
    }
  }
}
