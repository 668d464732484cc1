import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct MeetingByAddressTests {
  private func gatewaysWithoutMulticast() async throws -> (TestGateway, TestGateway) {
    let host = try await TestHost.start()
    try await host.wire.drop(.multicastDNS)
    return try await (.start("alice", on: host), .start("bob"))
  }

  @Test func anAddressIsEnoughAndIsRemembered() async throws {
    let (alice, bob) = try await gatewaysWithoutMulticast()
    let met = try await alice.request("POST", "/peers", ["address": bob.peerAddress()])
    #expect(met.status == 201)
    #expect(try met.json.id == bob.id)
    #expect(try met.json.name == "bob")

    try await alice.restart()
    let session = try await alice.pair(with: bob)
    try await bob.stop()
    try await alice.restart()
    try await bob.start()
    try await bob.chat(with: alice, in: session)
  }

  @Test func aLinkLocalAddressKeepsItsScope() async throws {
    let (alice, bob) = try await gatewaysWithoutMulticast()
    try await alice.post("/peers", ["address": "[\(bob.host.linkLocalAddress)%eth0]:7471"])
    try await alice.chat(with: bob, in: alice.pair(with: bob))
  }

  @Test func aPeerBehindNATIsReachedOverTheLinksThatItOpens() async throws {
    let alice = try await TestGateway.start("alice", on: .start(.behindNAT))
    let bob = try await TestGateway.start("bob")
    try await alice.post("/peers", ["address": bob.peerAddress()])
    let session = try await alice.pair(with: bob)
    try await bob.restart()
    try await bob.chat(with: alice, in: session)

    let stream = "/sessions/\(session)/streams/inward"
    async let received = alice.request("GET", "\(stream)?wait=60")
    try await bob.put(stream, Data("through the NAT".utf8))
    #expect(try await received.text == "through the NAT")
  }

  @Test func anAddressWithNoPeerBehindItIsRefusedWithTheCause() async throws {
    let (alice, bob) = try await gatewaysWithoutMulticast()
    let otherService = try await TestGateway.start("carol", options: ["--service", "chess"])
    let addresses = try await [
      "\(bob.host.address):9", alice.peerAddress(), otherService.peerAddress(),
      "\(bob.host.address):70000",
    ]
    var details: Set<String> = []
    for address in addresses {
      let refusal = try await alice.request("POST", "/peers", ["address": address])
      #expect((400..<500).contains(refusal.status), "\(address): \(refusal.text)")
      details.insert(try refusal.json.detail.description.replacing(address, with: ""))
    }
    #expect(details.count == addresses.count)
    #expect(try await alice.list("/peers").isEmpty)
  }
}
