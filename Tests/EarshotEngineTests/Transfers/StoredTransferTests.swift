import EarshotModels
import EarshotStore
import Foundation
import TestSupport
import Testing

/// A state that takes days to reach, set up in a stopped gateway's database.
@Suite(.endToEnd) struct StoredTransferTests {
  @Test func aTransferFailsOnceItsReceiverHasBeenAwayForSevenDays() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.stop()
    let id = try await alice.put("/sessions/\(session)/files/a", Data("a".utf8)).items[0].id
    try await alice.stop()
    let waited = try await Database(path: alice.dataFolder + "/earshot.db").write { connection in
      let waited = try connection.value("SELECT deadline - created_at FROM transfers", as: Int.self)
      try connection.run("UPDATE transfers SET deadline = deadline - 7 * 86400000")
      return waited
    }
    #expect(try #require(waited) >= 7 * 86_400_000 - 1000)
    try await alice.start()
    #expect(
      try await alice.wait(for: "/transfers/\(id)", toBe: "failed").error.code == "peer_absent")
    try await eventually("the spool is empty") {
      try FileManager.default.contentsOfDirectory(atPath: alice.dataFolder + "/spool").isEmpty
    }
  }
}
