import EarshotRuntime
import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) @Network struct BridgePressureTests {
  private let bridged: BridgedPhone
  private let bob: TestGateway
  private let session: String
  private let memory: Int

  private var alice: TestGateway { bridged.alice }

  init() async throws {
    bridged = try await BridgedPhone()
    bob = try await TestGateway.start("bob")
    session = try await bridged.alice.pair(with: bob)
    try await bridged.alice.patch("/peers/phone", ["trusted": true])
    memory = try bridged.alice.peakMemory()
  }

  private func expectThatAllGoesOn(growingUnder megabytes: Int) async throws {
    try await alice.chat(with: bob, in: session)
    let offer = try await bridged.offer()
    try #require(await offer.status() == 200)
    #expect(try await offer.upload("a.txt") == 200)
    try expectMemory(alice.peakMemory(), under: memory + (megabytes << 20))
  }

  @Test func aThousandUnfinishedHandshakesKeepNoDeviceOut() async throws {
    let crowd = try await bob.host.openIdleConnections(
      1000, to: alice.host.address, port: Int(StrictPhone.port), dribbling: .startOfTLSRecord)
    try await expectThatAllGoesOn(growingUnder: 32)
    try await eventually("all are hung up on") { !crowd.contains(where: \.isQuiet) }
  }

  @Test func connectionsThatIdleAfterTheirRequestKeepNoDeviceOut() async throws {
    let stranger = try await bridged.withStranger("stranger")
    var crowd: [PhoneConnection] = []
    for number in 0..<300 {
      crowd.append(try await stranger.begin("GET", "v2/info"))
      try #require(await crowd[number].readResponse().status == 200)
    }
    try await expectThatAllGoesOn(growingUnder: 96)
    #expect(crowd.count { !$0.isClosedByPeer } <= 128)
  }

  @Test func aFloodOfAnnouncementsLosesNoDevice() async throws {
    let multicast = try await PhoneMulticast(on: TestHost.start(), overIPv6: false)
    for number in 0..<5000 {
      let madeUp: [String: DynamicJSON] = [
        "alias": "made up \(number)".asJSON, "fingerprint": Data("\(number)".utf8).sha256.asJSON,
        "announce": true,
      ]
      try multicast.send(.fields(bridged.phone.info.merging(madeUp) { $1 }))
      if number.isMultiple(of: 50) { _ = try await alice.get("/self") }
    }
    try await expectThatAllGoesOn(growingUnder: 32)
    #expect(try await alice.list("/peers").count { $0["protocol"] == "localsend" } <= 256)
  }
}
