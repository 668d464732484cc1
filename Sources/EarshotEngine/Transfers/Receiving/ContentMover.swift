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

  var staging: StagingRecord
  let summary: TransferSummary
  var database: Database { replicas.database }

  private let disk: DownloadsDisk
  private let replicas: ReplicaStore
  /// Nil for a device, which cannot update.
  private let owner: ReplicaOwner?
  /// Where an update looks for its replica.
  private let senderFolder: FileName?
  private var replica: Replica?

  init(
    _ staging: StagingRecord, summary: TransferSummary, from owner: ReplicaOwner?,
    updatingIn senderFolder: FileName?, on disk: DownloadsDisk, replicas: ReplicaStore
  ) {
    (self.staging, self.summary, self.owner) = (staging, summary, owner)
    (self.senderFolder, self.disk, self.replicas) = (senderFolder, disk, replicas)
  }

  func openDownloads() throws -> Folder { try disk.open(staging.downloads) }

  /// Nil unless this is an update, and an earlier copy is still there.
  func findReplica() async throws -> Replica? {
    guard summary.isUpdate, let owner else { return nil }
    replica = try await replicas.find(of: owner, as: summary, in: senderFolder, of: openDownloads())
    return replica
  }

  func move(
    into senderFolder: FileName?, size: Int64, amended: TransferSummary?,
    keeping versions: KeptVersions
  ) async throws -> Outcome {
    guard let replica else {
      return try await register(
        atomicMove().move(
          into: senderFolder, size: size, digest: staging.checkpoint.digest, amended: amended))
    }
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
      if let replica = try await findReplica(), replica.record.revision == staging.checkpoint.base,
        try openDownloads().status(of: staging.folderName) != nil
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
    let record = owner.flatMap {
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
