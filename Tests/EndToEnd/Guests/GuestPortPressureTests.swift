import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct GuestPortPressureTests {
  private let alice: TestGateway
  private let bob: TestGateway
  private let session: String
  private let guest: TestGuest
  private let memory: Int

  init() async throws {
    (alice, bob, session) = try await pairedGateways()
    try await alice.post("/guest-links", ["accept": "all"])
    guest = try await alice.guest("phone")
    memory = try alice.peakMemory()
  }

  @Test func aThousandIdleConnectionsKeepNoGuestOut() async throws {
    let crowd = try await bob.host.openIdleConnections(
      1000, to: guest.client.address, port: guest.client.port, dribbling: .startOfRequest)
    try await alice.guest("late").upload("text", as: "note.txt")
    try await alice.chat(with: bob, in: session)
    try await eventually("all are hung up on") { !crowd.contains(where: \.isQuiet) }
    try expectMemory(alice.peakMemory(), under: memory + (32 << 20))
  }

  @Test func requestsPastTheLimitAreRefusedUntilOthersEnd() async throws {
    let poll = try await guest.base + "api/state?after=\(guest.state().version)"
    var waiting: [TestExchange] = []
    for _ in 0..<460 { waiting.append(try await guest.client.open("GET", poll)) }
    try await eventually("a request is refused") {
      try await guest.request("GET", "api/state").problem == "503 overloaded"
    }
    try await alice.chat(with: bob, in: session)
    try expectMemory(alice.peakMemory(), under: memory + (64 << 20))
    for request in waiting { request.socket.close() }
    try await guest.wait(toBe: "accepted")
  }

  @Test func guessesAtTheLinkAreRefusedAndHoldUpNoGuest() async throws {
    let stranger = try TestClient(on: bob.host, url: guest.url)
    var statuses: [Int] = []
    for number in 0..<1000 {
      statuses.append(try await stranger.request("GET", "/guess\(number)/").status)
    }
    #expect(statuses.prefix(30).allSatisfy { $0 == 404 } && statuses.count { $0 == 429 } > 500)
    try await guest.upload("text", as: "note.txt")
    try await alice.chat(with: bob, in: session)
    try expectMemory(alice.peakMemory(), under: memory + (16 << 20))
  }
}
