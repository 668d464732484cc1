import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotStore
import EarshotSystem

/// Brings one transfer's staged content into the downloads folder: as something new, or merged into
/// the replica that it updates. Its calls block.
final class ContentMover {
  struct Outcome: Sendable {
    /// From the downloads folder.
    let path: RelativePath
    let size: Int64
    let digest: SHA256Digest?
    /// What has landed, if that is more than the offer says.
    let amended: TransferSummary?
    /// Records the replica. It belongs in one commit with the transfer's outcome.
    let record: Database.Work<Void>
  }

  private var staging: StagingRecord
  private let target: DownloadTarget
  private var summary: TransferSummary { target.summary }
  private var replicas: ReplicaStore { target.replicas }
  private var database: Database { replicas.database }

  init(_ staging: StagingRecord, to target: DownloadTarget) {
    self.staging = staging
    self.target = target
  }

  func moveAsNew(into senderFolder: FileName?, size: Int64, amended: TransferSummary?) async throws
    -> Outcome
  {
    try await register(
      atomicMove().move(
        into: senderFolder, size: size, digest: staging.checkpoint.digest, amended: amended))
  }

  func update(
    _ replica: Replica, size: Int64, amended: TransferSummary?, keeping versions: KeptVersions
  ) async throws -> Outcome {
    var intent = MoveIntent(
      path: replica.path, inode: replica.record.inode, size: size,
      digest: staging.checkpoint.digest ?? replica.record.sha256, amended: amended)
    intent.versions = versions.name
    if staging.checkpoint.manifest != Manifest.State() {
      staging.move = intent
      try await database.write { [staging] in
        try staging.save(in: $0)
        if staging.checkpoint.files > 0 { try versions.insert(in: $0) }
      }
    }
    return try await merge(intent, into: replica, keepingIn: versions.name)
  }

  /// Ends a move that a crash cut short. Nil if the content has to be sent again.
  func resume() async throws -> Outcome? {
    guard let begun = staging.move else { return nil }
    if let versions = begun.versions {
      let downloads = try openDownloads()
      if let replica = try await target.findReplica(in: downloads),
        replica.record.revision == staging.checkpoint.base,
        try downloads.status(of: staging.folderName) != nil
      {
        return try await merge(begun, into: replica, keepingIn: versions)
      }
    } else if let move = try await atomicMove().resume(begun) {
      return register(move)
    }
    (staging.checkpoint, staging.move) = (Checkpoint(), nil)
    try await database.write(staging.save)
    return nil
  }

  private func openDownloads() throws -> Folder { try target.disk.open(staging.downloads) }

  private func atomicMove() throws -> AtomicMove {
    AtomicMove(from: staging.folderName, in: try openDownloads(), summary: summary) { [self] move in
      staging.move = move
      try await database.write(staging.save)
    }
  }

  /// For content that has landed as something new. Whatever was recorded at that place is gone.
  private func register(_ move: MoveIntent) -> Outcome {
    var amended = move.amended
    if summary.isUpdate {
      amended?.details.update = UpdateReport()
      amended?.details.update?.conflicts = move.variant?.copy == 1 ? 0 : 1
    }
    let record = target.owner.flatMap {
      replicas.makeRecord(of: move, from: staging, for: $0, as: summary)
    }
    return Outcome(path: move.path, size: move.size, digest: move.digest, amended: amended) {
      try ReplicaTable($0).replace(at: ReplicaRecord.place(of: move.path), with: record)
    }
  }

  private func merge(_ intent: MoveIntent, into replica: Replica, keepingIn versions: FileName)
    async throws -> Outcome
  {
    let merge = try ReplicaMerge(
      staging, of: intent.amended ?? summary, into: replica, in: openDownloads(),
      keepingIn: versions)
    let result = Result { try merge.run() }
    // Also after an error, since what has been moved is the sender's from now on.
    try merge.sync()
    let record = try replicas.makeRecord(of: replica, updatedBy: staging.id, to: intent.digest)
    let save: Database.Work<Void> = { [former = replica.record.place] in
      try ReplicaTable($0).replace(at: former, with: record)
    }
    if case .failure(let error) = result {
      try await database.write(save)
      throw error
    }
    return Outcome(
      path: replica.path, size: merge.landed.size ?? intent.size, digest: intent.digest,
      amended: merge.landed, record: save)
  }
}
