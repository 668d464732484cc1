import Foundation
import TestSupport
import Testing

/// The main job, as a program that follows the event feed sees it.
@Suite(.endToEnd) struct EventStoryTests {
  @Test func bothFeedsTellTheStoryInOrder() async throws {
    let (alice, bob) = try await twoGateways()
    let topics = "types=invitation,session.opened,session.ended,message"
    let (alicesFeed, bobsFeed) = try await (alice.events(topics), bob.events(topics))

    let session = try await alice.pair(with: bob)
    let message = try await alice.say("Hello", in: session)
    #expect(try await bobsFeed.next("message.received") == bob.get("/messages/\(message.id)"))
    try await alicesFeed.next("message.updated") { $0.delivery[bob.id] == "delivered" }
    try await bob.post("/sessions/\(session)/leave")
    for feed in [alicesFeed, bobsFeed] {
      #expect(try await feed.next("session.ended").endedBy == bob.id)
      try await feed.next("invitation.updated") { $0.state == "accepted" }
    }

    func milestones(_ feed: FeedReader) -> [String] {
      feed.entries.map(\.name).filter { !$0.hasSuffix(".updated") }
    }
    #expect(
      milestones(alicesFeed) == [
        "ready", "invitation.sent", "session.opened", "message.sent", "session.ended",
      ])
    #expect(
      milestones(bobsFeed) == [
        "ready", "invitation.received", "session.opened", "message.received", "session.ended",
      ])
  }

  @Test func aReaderThatWasAwayGetsWhatItMissed() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let before = try await bob.events("types=message")
    try await alice.say("one", in: session)
    try await before.next("message.received")
    before.close()

    for text in ["two", "three"] { try await alice.say(text, in: session) }
    try await bob.hear("three", in: session)
    let after = try await bob.events("types=message", after: #require(before.entries.last?.id))
    #expect(after.all("message.received").map(\.text) == ["two", "three"])
  }

  @Test func logsHoldNeitherWordsNorTokens() async throws {
    let (alice, bob) = try await twoGateways()
    let invitation = try await alice.invite(bob, ["context": "zebra-context"])
    try await bob.post("/invitations/\(invitation.id)/accept")
    let session = invitation.session.description
    try await alice.wait(for: "/sessions/\(session)", toBe: "open")
    try await alice.say("zebra-message", in: session)
    try await bob.hear("zebra-message", in: session)

    for gateway in [alice, bob] {
      try await gateway.stop()
      let written = try gateway.log + gateway.process.output
      #expect(!written.isEmpty)
      #expect(!written.contains("zebra"))
      #expect(try !written.contains(gateway.token))
    }
  }
}
