import TestSupport
import Testing

@Suite(.endToEnd) struct HiddenGatewayTests {
  @Test func aBlockedPeerCannotReachAHiddenGateway() async throws {
    let (alice, bob) = try await twoGateways()
    try await alice.patch("/peers/\(bob.id)", ["blocked": true])
    try await alice.patch("/self", ["advertising": false])
    let answer = try await bob.request("POST", "/peers", ["address": alice.peerAddress()])
    #expect(try answer.json.code == "not_advertising")
  }

  @Test func aPeerThatWasAwayLearnsThatAHiddenGatewayHasLeft() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.stop()
    try await alice.patch("/self", ["advertising": false])
    try await alice.post("/sessions/\(session)/leave")
    try await alice.restart()
    try await bob.start()
    #expect(try await bob.wait(for: "/sessions/\(session)", toBe: "ended").endedBy == alice.id)
  }
}
