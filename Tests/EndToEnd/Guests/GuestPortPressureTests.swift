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
    var crowd: [TestGuest] = []
    for number in 0..<8 { crowd.append(try await alice.guest("phone \(number)")) }
    var waiting: [TestExchange] = []
    for member in crowd { waiting += try await openPolls(60, as: member) }
    try await waitUntilRefused(guest)
    try await alice.chat(with: bob, in: session)
    try expectMemory(alice.peakMemory(), under: memory + (64 << 20))
    for request in waiting { request.socket.close() }
    try await guest.wait(toBe: "accepted")
  }

  @Test func oneGuestsRequestsKeepNoOtherOut() async throws {
    let waiting = try await openPolls(460, as: guest)
    try await waitUntilRefused(guest)
    try await alice.guest("late").upload("text", as: "note.txt")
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

  private func openPolls(_ count: Int, as guest: TestGuest) async throws -> [TestExchange] {
    let poll = try await guest.base + "api/state?after=\(guest.state().version)"
    var polls: [TestExchange] = []
    for _ in 0..<count { polls.append(try await guest.client.open("GET", poll)) }
    return polls
  }

  private func waitUntilRefused(_ guest: TestGuest) async throws {
    try await eventually("a request is refused") {
      try await guest.request("GET", "api/state").problem == "503 overloaded"
    }
  }
}
