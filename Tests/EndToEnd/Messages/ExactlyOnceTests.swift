import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct ExactlyOnceTests {
  private enum Fault: CaseIterable {
    case senderKilled, receiverKilled, bothKilled, linkCut, receiptsLost
  }

  @Test func tenThousandMessagesArriveOnceAndInOrderThroughCutsAndKills() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let total = 10_000
    let messages = "/sessions/\(session)/messages"
    var random = SeededRandom(seed: 3)
    let faults = (Fault.allCases + Fault.allCases).shuffled(using: &random)

    // Like a careful client, it repeats a request whose answer it never got, under the same key.
    let sending = Task {
      for number in 1...total {
        let answer: TestResponse = try await eventually("Alice answers message \(number)") {
          try await alice.request(
            "POST", messages, ["text": "\(number)"], headers: ["Idempotency-Key": "\(number)"])
        }
        guard answer.status == 201 else { throw TestFailure("\(number): \(answer.text)") }
      }
    }
    defer { sending.cancel() }

    func waitUntilSent(_ count: Int) async throws {
      try await alice.wait(for: "\(messages)?before=end&limit=1", within: .seconds(180)) {
        Int($0.items[0].text.description) ?? 0 >= count
      }
    }
    let stretch = total / (faults.count + 1)
    for (index, fault) in faults.enumerated() {
      let start = (index + 1) * stretch
      try await waitUntilSent(start)
      // A fault only tests something if it strikes a link that is carrying messages.
      try await bob.wait(for: "\(messages)?before=end&limit=1") {
        Int($0.items[0].text.description) ?? 0 >= start
      }
      switch fault {
      case .senderKilled, .receiverKilled, .bothKilled:
        let victims = fault == .bothKilled ? [alice, bob] : [fault == .senderKilled ? alice : bob]
        for victim in victims { try await victim.kill() }
        for victim in victims { try await victim.start() }
      case .linkCut:
        try await alice.wire.cut()
        try await waitUntilSent(start + stretch / 4)
        try await alice.wire.repair()
      case .receiptsLost:
        try await alice.wire.drop(.init(matching: "iifname != \(alice.wire.port)"))
        try await waitUntilSent(start + stretch / 4)
        try await alice.kill()
        try await alice.wire.repair()
        try await alice.start()
      }
    }
    try await sending.value
    try await alice.wait(for: "\(messages)?before=end&limit=1", within: .seconds(180)) {
      $0.items[0].delivery[bob.id] == "delivered"
    }

    let (sent, received) = try await (alice.list(messages), bob.list(messages))
    #expect(received.count == total)
    #expect(zip(1..., received).first { $1.text != "\($0)" }?.0 == nil)
    #expect(zip(sent, received).first { $0.id != $1.id }?.0 == nil)
    #expect(sent.count { $0.delivery[bob.id] == "delivered" } == total)
  }

  @Test func eachSendersOrderHoldsWhenBothTalkOverALossyLink() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.wire.drop(.share(percent: 5))
    @Sendable func count(on gateway: TestGateway) async throws {
      for number in 1...200 { try await gateway.say("\(number)", in: session) }
    }
    async let hers: Void = count(on: alice)
    async let his: Void = count(on: bob)
    _ = try await (hers, his)

    for (listener, speaker) in [(alice, bob), (bob, alice)] {
      let heard: [Int?] = try await eventually("\(listener.name) hears the last") {
        let numbers = try await listener.list("/sessions/\(session)/messages")
          .filter { $0.from == speaker.id }.map { Int($0.text.description) }
        return numbers.contains(200) ? numbers : nil
      }
      #expect(heard == Array(1...200))
    }
  }
}
