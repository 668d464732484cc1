import Foundation
import TestSupport
import Testing

@Suite(.endToEnd, .needs("faketime"), .unsanitized) struct WrongClockTests {
  @Test(arguments: [600, -600])
  func neitherExpiryNorOrderFollowsAPeersClock(offBy seconds: Int) async throws {
    let alice = try await TestGateway.start("alice")
    let bob = try await TestGateway.start(
      "bob",
      environment: [
        "LD_PRELOAD": alice.host.run(["faketime", "now", "printenv", "LD_PRELOAD"]).output,
        "FAKETIME": String(format: "%+d", seconds), "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_DISABLE_SHM": "1",
      ])
    try await bob.find(alice)
    try await alice.find(bob)

    for (inviter, invitee) in [(alice, bob), (bob, alice)] {
      let prompt = try await inviter.invite(invitee, ["timeout": 120])
      let path = "/invitations/\(prompt.id)"
      #expect(try await invitee.get("\(path)?wait=1").state == "pending")
      #expect(try abs(time(prompt.expiresAt) - time(prompt.createdAt) - 120) < 60)
      try await invitee.post("\(path)/decline")
      try await inviter.wait(for: path, toBe: "declined")
    }

    let session = try await alice.pair(with: bob)
    for _ in 1...2 { try await alice.chat(with: bob, in: session) }
    for gateway in [alice, bob] {
      let history = try await gateway.list("/sessions/\(session)/messages")
      try #require(history.map(\.from.string) == [alice.id, bob.id, alice.id, bob.id])
      #expect(try abs(time(history[1].sentAt) - time(history[0].sentAt) - Double(seconds)) < 120)
    }
  }

  private func time(_ text: DynamicJSON) throws -> TimeInterval {
    try Date.ISO8601FormatStyle(includingFractionalSeconds: true).parse(text.description)
      .timeIntervalSince1970
  }
}
