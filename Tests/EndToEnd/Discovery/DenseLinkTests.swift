import Foundation
import TestSupport
import Testing

/// With eight gateways or more on a link, each asks only for what it lacks.
@Suite(.endToEnd) struct DenseLinkTests {
  private func crowdOnOneHost() async throws -> [TestGateway] {
    let host = try await TestHost.start()
    var crowd: [TestGateway] = []
    for number in 1...10 { crowd.append(try await .start("member \(number)", on: host)) }
    return crowd
  }

  @Test func onADenseLinkPeersStillComeChangeAndGo() async throws {
    let crowd = try await crowdOnOneHost()
    let alice = try await TestGateway.start("alice")
    for member in crowd {
      try await alice.find(member)
      try await member.find(alice)
    }
    try await crowd[0].patch("/self", ["name": "renamed"])
    try await alice.wait(for: "/peers/\(crowd[0].id)") { $0.name == "renamed" }
    let feed = try await alice.events()
    try await crowd[1].stop()
    #expect(try await feed.next("peer.lost").id == crowd[1].id)
    try await alice.host.changeAddress()
    try await crowd[2].pair(with: alice)
  }

  @Test(.long) func aDenseLinkStaysInSightOnAFewPacketsAndOnlyTheDeadAreLost() async throws {
    let crowd = try await crowdOnOneHost()
    let alice = try await TestGateway.start("alice", options: ["--interface", "eth0"])
    for member in crowd { try await alice.find(member) }
    let feed = try await alice.events()
    let sent = try await crowd[0].wire.count(.multicastDNS)
    // What is tested is that little happens for two lifetimes of a record.
    try await Task.sleep(for: .seconds(60))
    // Three renewals and the last announcements, over both protocols, with room to spare.
    #expect(try await sent() < 25 * crowd.count)

    try await crowd[0].losePower()
    try await feed.next("peer.lost")
    #expect(feed.all("peer.lost").map(\.id.string) == [crowd[0].id])
  }

  @Test(.long) func aGatewayWithOnlyIPv6AndADenseLinkStayInSightOfEachOther() async throws {
    let crowd = try await crowdOnOneHost()
    let alice = try await TestGateway.start("alice", on: .start(.linkLocalOnly))
    for member in crowd { try await alice.find(member) }
    try await crowd[0].find(alice)
    let feeds = try await [alice.events(), crowd[0].events()]
    // What is tested is that nothing happens for three lifetimes of a record.
    try await Task.sleep(for: .seconds(90))
    #expect(feeds.flatMap { $0.all("peer.lost") }.isEmpty)
  }

  @Test func aFloodOfMadeUpPeersKeepsNoHonestPeerOut() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.patch("/self", ["browsing": false])
    try await flood(alice, with: 200)
    try await alice.chat(with: bob, in: session)
    let carol = try await TestGateway.start("carol")
    try await alice.pair(with: carol)
  }

  @Test(.long, .heavy)
  func madeUpPeersBeyondTheLimitAreDroppedAndChatGoesOn() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.patch("/self", ["browsing": false])
    let before = try alice.peakMemory()
    let responder = try await flood(alice, with: 990)
    for _ in 0..<2000 {
      try responder.send(ScriptedResponder.FakeInstance().records)
      try await Task.sleep(for: .milliseconds(5))
    }
    try await alice.chat(with: bob, in: session)
    #expect(try await alice.foundIDs().count <= 1000)
    try expectMemory(alice.peakMemory(), under: before + (32 << 20))
  }

  /// Waits for the last instance of each batch to be found, so that the kernel drops no packet.
  @discardableResult
  private func flood(_ gateway: TestGateway, with count: Int) async throws -> ScriptedResponder {
    let responder = try await ScriptedResponder()
    for _ in 0..<count / 10 {
      for _ in 0..<9 { try responder.send(ScriptedResponder.FakeInstance().records) }
      try await responder.announce(to: gateway)
    }
    return responder
  }
}
