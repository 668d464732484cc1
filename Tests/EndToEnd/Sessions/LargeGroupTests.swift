import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct LargeGroupTests {
  /// Every pair of members shakes hands, so the work grows with the square of their number.
  private let limit = Duration.seconds(600)

  @Test func twelveMembersAllHearEachOther() async throws {
    var members: [TestGateway] = []
    for number in 1...12 { members.append(try await .start("member \(number)")) }
    _ = try await groupInWhichAllHearEachOther(members)
  }

  /// Each is given one address and finds the rest through the group. Multicast is left out because
  /// every gateway handles every packet of it, and here all 64 share one computer's processors.
  @Test(.long, .heavy)
  func sixtyFourMembersAllHearEachOtherAndTheGroupIsFull() async throws {
    var gateways: [TestGateway] = []
    for index in 0...64 {
      let host = try await TestHost.start()
      try await host.wire.drop(.multicastDNS)
      gateways.append(try await .start("member \(index + 1)", on: host))
      if index > 0 {
        try await gateways[index / 2].post("/peers", ["address": gateways[index].peerAddress()])
      }
    }
    let group = try await groupInWhichAllHearEachOther(gateways.dropLast())
    let refusal = try await gateways[32].request(
      "POST", "/invitations", ["peer": gateways[64].id, "session": group])
    #expect(refusal.status == 409)
    #expect(try refusal.json.code == "group_full")
  }

  private func groupInWhichAllHearEachOther(_ members: [TestGateway]) async throws -> String {
    let count = members.count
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
    return group
  }
}
