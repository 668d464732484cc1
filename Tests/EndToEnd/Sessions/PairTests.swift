import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct PairTests {
  @Test func aPairEndsForBothAndItsHistoryStays() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.say("Goodbye", in: session)
    try await alice.post("/sessions/\(session)/leave")

    for (gateway, other) in [(alice, bob), (bob, alice)] {
      let ended = try await gateway.wait(for: "/sessions/\(session)", toBe: "ended")
      #expect(ended.endedBy == alice.id)
      try await gateway.hear("Goodbye", in: session)
      try await gateway.see(other, "notConnected")
      let late = try await gateway.request(
        "POST", "/sessions/\(session)/messages", ["text": "Wait"])
      #expect(late.status == 409)
    }
    let next = try await bob.pair(with: alice)
    #expect(next != session)
    try await alice.chat(with: bob, in: next)
  }

  @Test func aPeerThatWasAwayLearnsWhoEndedThePair() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.stop()
    try await alice.post("/sessions/\(session)/leave")
    try await alice.restart()
    try await bob.start()
    let ended = try await bob.wait(for: "/sessions/\(session)", toBe: "ended")
    #expect(ended.endedBy == alice.id)
    #expect(ended.endReason == "left")
  }

  @Test func deletingErasesItHereAndEndsItThere() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let message = try await bob.say("Remember this", in: session)
    try await alice.hear("Remember this", in: session)
    try await alice.delete("/sessions/\(session)")

    #expect(try await alice.request("GET", "/sessions/\(session)").status == 404)
    #expect(try await alice.request("GET", "/messages/\(message.id)").status == 404)
    #expect(try await bob.wait(for: "/sessions/\(session)", toBe: "ended").endedBy == alice.id)
    #expect(try await bob.texts(in: session) == ["Remember this"])
  }

  @Test func blockingEndsThePair() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.patch("/peers/alice", ["blocked": true])
    for gateway in [alice, bob] {
      #expect(try await gateway.wait(for: "/sessions/\(session)", toBe: "ended").endedBy == bob.id)
    }
  }

  @Test func aPairNeverGrowsAndOutsidersCannotWriteIntoIt() async throws {
    let (alice, _, session) = try await pairedGateways()
    let carol = try await TestGateway.start("carol")
    try await alice.pair(with: carol)

    let messages = "/sessions/\(session)/messages"
    let third = try await alice.request(
      "POST", "/invitations", ["peer": carol.id, "session": session])
    #expect(third.status == 409)
    #expect(try await carol.request("POST", messages, ["text": "Me too"]).status == 404)
    let aside = try await alice.request("POST", messages, ["text": "Psst", "to": [carol.id]])
    #expect((400..<500).contains(aside.status))
    #expect(try await alice.texts(in: session).isEmpty)
  }

  @Test func identitySessionAndHistorySurviveRestartsOfBoth() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.chat(with: bob, in: session)
    let (ids, history) = ([alice.id, bob.id], try await bob.texts(in: session))
    try await alice.stop()
    try await bob.kill()
    try await alice.start()
    try await bob.start()

    #expect([alice.id, bob.id] == ids)
    #expect(try await bob.texts(in: session) == history)
    try await alice.see(bob, "connected")
    try await alice.chat(with: bob, in: session)
  }

  @Test func aNewNameReachesTheOtherMember() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.patch("/self", ["name": "Alice’s 💻 v2.0"])
    try await bob.wait(for: "/sessions/\(session)") { $0.members[0].name == "Alice’s 💻 v2.0" }
    #expect(try await bob.get("/peers/\("Alice’s 💻 v2.0".urlEscaped)").id == alice.id)
  }
}
