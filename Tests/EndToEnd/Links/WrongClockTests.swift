import Foundation
import TestSupport
import Testing

@Suite(.endToEnd, .needs("faketime"), .unsanitized) struct WrongClockTests {
  @Test(arguments: [600, -600])
  func neitherExpiryNorOrderFollowsAPeersClock(offBy seconds: Int) async throws {
    let alice = try await TestGateway.start("alice")
    let host = try await TestHost.start()
    let clock = try await host.fakeClock([
      "FAKETIME": String(format: "%+d", seconds), "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    ])
    let bob = try await TestGateway.start("bob", on: host, environment: clock)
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

    // To the gateway whose clock is ahead, the other's messages look late. To the other, none does.
    let (ahead, behind) = seconds > 0 ? (bob, alice) : (alice, bob)
    let late = try await ahead.command("history", session).output
      .matches(of: /\d:\d\d \(sent [-\d ]*\d:\d\d\) (\w+):/)
    #expect(late.map { String($0.1) } == [behind.name, behind.name])
    #expect(try await !behind.command("history", session).output.contains("(sent"))
  }

  /// Every clock of the process jumps, as they do when a computer wakes or a process is thawed.
  @Test func aSuspendOfEightDaysExpiresNothing() async throws {
    let bob = try await TestGateway.start("bob")
    let offset = try bob.folder.write("offset", "+0")
    let host = try await TestHost.start()
    let clock = try await host.fakeClock([
      "FAKETIME_TIMESTAMP_FILE": offset, "FAKETIME_NO_CACHE": "1", "NO_FAKE_STAT": "1",
    ])
    let alice = try await TestGateway.start("alice", on: host, environment: clock)
    let session = try await alice.pair(with: bob)
    try await bob.stop()
    let message = try await alice.say("Before", in: session)
    let transfer = try await alice.upload("text", as: "note.txt", in: session)

    try await bob.host.shell("printf +8d > next && mv next '\(offset)'")
    // The gateway's HTTP library closes the connections that it takes to have been idle for days.
    let later = try await eventually("it answers") { try? await alice.say("After", in: session) }
    #expect(try time(later.sentAt) - time(message.sentAt) > 7 * 86_400)
    try await bob.start()
    try await bob.hear("After", in: session)
    #expect(
      try await alice.get("/messages/\(message.id)?wait=40").delivery == [bob.id: "delivered"])
    try await alice.settle(transfer)
  }

  private func time(_ text: DynamicJSON) throws -> TimeInterval {
    try Date.ISO8601FormatStyle(includingFractionalSeconds: true).parse(text.description)
      .timeIntervalSince1970
  }
}
