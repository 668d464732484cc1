import Foundation
import TestSupport
import Testing

/// Carol's folder, which she keeps changing and updating on the NAS.
struct NightlyBackup {
  private let cluster: Cluster
  private var client: RetryingClient
  private var versions: BackupLedger

  init(in cluster: Cluster, ledger: Ledger, seed: UInt64) throws {
    self.cluster = cluster
    client = RetryingClient(
      "backup", as: .init(gateway: cluster[.carol], app: nil), ledger: ledger, seed: seed)
    versions = try BackupLedger(
      source: cluster[.carol].folder["tree"], downloads: cluster[.nas].pathFromOutside("downloads"),
      seed: seed)
  }

  /// Throws unless the NAS then has every file as it is now, and every version that it ever had.
  mutating func update() async throws {
    try versions.changeSource(times: 5)
    let body: DynamicJSON = ["path": client.gateway.folder["tree"], "update": true]
    let key = client.nextKey()
    let sent = try await client.retry(
      "POST", "/sessions/\(cluster.backupPair)/transfers", body.encoded(), key)
    let update = try await client.settled(sent.items[0])
    guard update.state == "completed" else { throw TestFailure("An update has failed: \(update)") }
    try await check()
    await client.ledger.count("updates completed")
  }

  mutating func check() async throws {
    let faults = try await cluster.machine(named: "nas")?.withDisks {
      try versions.faults() + versions.missing().map { "\($0) is missing" }
    }
    guard faults == [] else { throw TestFailure("On the NAS: \(faults ?? [])") }
  }
}
