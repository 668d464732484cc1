import EarshotProtocol
import Testing

struct RelayProtocolTests {
  private static let messages: [RelayMessage] = [
    .welcome(.random(), .random(), others: [.random(), .random()]), .joined(.random()),
    .left(.random()), .note(.random(), sealed: [1, 2, 3]), .call(from: .random(), .random()),
    .check, .moved, .unknown(type: 200),
  ]

  @Test(arguments: messages.indices)
  func aMessageReadsBackWholeAndNeverWhenCutShort(index: Int) throws {
    let message = Self.messages[index]
    let bytes = message.wireBytes
    #expect(try RelayMessage(wireBytes: bytes + [9, 9]) == message)
    for length in 0..<bytes.count {
      #expect(throws: WireError.self) { try RelayMessage(wireBytes: Array(bytes.prefix(length))) }
    }
  }

  @Test func anAllowanceGivesItsBurstAndThenItsSteadyRate() {
    var allowance = Allowance(Rate(perSecond: 10, burst: 5))
    let start = ContinuousClock.now
    func taken(after delay: Duration) -> Int {
      (0..<100).count { _ in allowance.take(at: start + delay) }
    }
    #expect(taken(after: .zero) == 5)
    #expect(taken(after: .milliseconds(250)) == 2)
    #expect(!allowance.isFull(at: start + .milliseconds(650)))
    #expect(allowance.isFull(at: start + .milliseconds(700)))
    #expect(taken(after: .seconds(3600)) == 5)
  }
}
