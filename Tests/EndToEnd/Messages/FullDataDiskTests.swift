import TestSupport
import Testing

@Suite(.endToEnd) struct FullDataDiskTests {
  private let alice: TestGateway

  init() async throws {
    alice = try await TestGateway("alice", on: TestHost.start())
    try await alice.host.mountDisk(megabytes: 32, at: alice.dataFolder)
    try await alice.start()
  }

  @Test func aReceiptIsSavedOnceThereIsRoomAgain() async throws {
    let bob = try await TestGateway.start("bob")
    let session = try await alice.pair(with: bob)
    try await alice.chat(with: bob, in: session)
    bob.freeze()
    // It makes the database's log grow, so that the receipt finds no free page there.
    let sent = try await alice.say(String(repeating: "x", count: 900_000), in: session)
    try await alice.host.fillDisk(at: alice.dataFolder)
    bob.thaw()
    try await eventually("the receipt is refused") { try alice.log.contains("save a receipt") }

    try await alice.host.freeDisk(at: alice.dataFolder)
    #expect(try await alice.get("/messages/\(sent.id)?wait=40").delivery == [bob.id: "delivered"])
  }

  @Test func aRefusedMessageIsNeverStoredBehindALaterOne() async throws {
    let host = try await TestHost.start()
    var peer = try await ScriptedPeer.linked(to: alice, from: host)
    try await alice.post("/invitations", ["peer": peer.id])
    let session = try await peer.acceptInvitation().session.rawValue
    let (first, refused) = (peer.newID(), peer.newID())
    let long = String(repeating: "x", count: 900_000)
    #expect(try await peer.say("first", in: session, id: first) == nil)

    try await alice.host.fillDisk(at: alice.dataFolder)
    #expect(try await peer.say(long, in: session, id: refused) == "disk_full")
    #expect(try await peer.say("first", in: session, id: first) == nil)
    try await alice.host.freeDisk(at: alice.dataFolder)
    #expect(try await peer.say("later", in: session) == nil)

    try await alice.kill()
    try await alice.start()
    peer = try await ScriptedPeer.linked(to: alice, from: host, as: peer.identity)
    #expect(try await peer.say(long, in: session, id: refused) == "disk_full")
    #expect(try await alice.texts(in: session) == ["first", "later"])
  }
}
