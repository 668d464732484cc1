import EarshotDomain
import EarshotFiles

/// Where one incoming transfer is to land, and which replica it may update there. Its calls block.
struct DownloadTarget: Sendable {
  let summary: TransferSummary
  let disk: DownloadsDisk
  let replicas: ReplicaStore
  /// Nil for a device, which cannot update.
  let owner: ReplicaOwner?
  /// Of an update: its sender's folder, if it has one. Any other transfer claims that folder only once
  /// its content is whole.
  let updateFolder: FileName?

  /// Nil unless this is an update, and an earlier copy is still there.
  func findReplica(in downloads: Folder) async throws -> Replica? {
    guard summary.isUpdate, let owner else { return nil }
    return try await replicas.find(of: owner, as: summary, in: updateFolder, of: downloads)
  }
}
