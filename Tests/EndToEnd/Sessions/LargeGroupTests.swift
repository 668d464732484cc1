import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct LargeGroupTests {
  /// Every pair of members shakes hands, so the work grows with the square of their number.
  private let limit = Duration.seconds(600)

  @Test func twelveMembersAllHearEachOther() async throws {
    _ = try await everyoneHearsEveryone(count: 12)
  }

  private func everyoneHearsEveryone(count: Int) async throws -> (TestGateway, group: String) {
    var members: [TestGateway] = []
    for number in 1...count { members.append(try await .start("member \(number)")) }
    let group = try await members[0].post("/sessions", [:]).id.description
    for index in 1..<count { try await members[index / 2].bring(members[index], into: group) }
    for member in members {
      try await member.wait(for: "/sessions/\(group)", within: limit) {
        $0.members.array.count { $0.state == "connected" } == count - 1
      }
    }

    var greetings: [DynamicJSON] = []
    for member in members { greetings.append(try await member.say(member.name, in: group)) }
    for (member, greeting) in zip(members, greetings) {
      try await member.wait(for: "/messages/\(greeting.id)", within: limit) {
        $0.delivery.object.values.count { $0 == "delivered" } == count - 1
      }
    }
    for member in members {
      let heard = try await member.list("/sessions/\(group)/messages")
      #expect(
        heard.map { "\($0.from): \($0.text)" }.sorted()
          == members.map { "\($0.id): \($0.name)" }.sorted())
    }
    return (members[0], group)
  }
}
