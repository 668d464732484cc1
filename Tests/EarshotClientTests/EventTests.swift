import EarshotClient
import TestSupport
import Testing

@Suite(.endToEnd) struct EventTests {
  @Test func theFeedResumesWhereItWasAndSaysWhenItCannot() async throws {
    try await Couple.run { couple in
      let session = try await couple.pair()
      var feed = try await couple.bob.events([.messageReceived], in: session).makeAsyncIterator()
      func next() async throws -> String? {
        switch try await feed.next(isolation: nil) {
        case .event(.messageReceived(let message)): message.text
        case let other: other.map { "\($0)" }
        }
      }
      func say(_ text: String) async throws {
        try await couple.gateways.alice.say(text, in: session.rawValue)
        try await couple.gateways.bob.hear(text, in: session.rawValue)
      }

      try await say("one")
      #expect(try await next() == "one")
      couple.doors.bob.shut()
      #expect(try await next() == "interrupted")
      try await say("two")
      couple.doors.bob.reopen()
      #expect(try await [next(), next()] == ["resumed", "two"])

      try await couple.gateways.bob.restart()
      #expect(try await [next(), next(), next()] == ["interrupted", "resumed", "reset"])
      try await say("three")
      #expect(try await next() == "three")
    }
  }

  @Test func eachLoopOverAFeedGetsAllOfItUntilItIsCancelled() async throws {
    try await Couple.run { couple in
      let feed = try await couple.alice.events([.selfUpdated])
      try await couple.alice.change(SettingsChange(name: DisplayName("ada")))
      for _ in 1...2 {
        let first = try await feed.first { _ in true }
        guard case .event(.selfUpdated(let own)) = first else {
          throw TestFailure("\(first as Any)")
        }
        #expect(own.name.text == "ada")
      }
      let reading = Task { for try await _ in feed {} }
      try await eventually("it reads") { couple.doors.alice.connections >= 3 }
      reading.cancel()
      try await reading.value
    }
  }
}
