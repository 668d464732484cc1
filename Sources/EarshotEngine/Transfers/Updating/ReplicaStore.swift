import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Finds the replica that an update is for, and makes the records of replicas. Its calls block.
struct ReplicaStore: Sendable {
  /// In the data folder. It holds the files of the indexes.
  static let folderName = FileName(fitting: "replicas")

  let database: Database
  private let runtime: Runtime
  private let dataFolder: DataFolder

  @Network init(_ context: EngineContext, dataFolder: DataFolder) {
    (database, runtime, self.dataFolder) = (context.database, context.runtime, dataFolder)
  }

  /// Nil if none of the owner's is in its place.
  func find(
    of owner: ReplicaOwner, as summary: TransferSummary, in senderFolder: FileName?,
    of downloads: Folder
  ) async throws -> Replica? {
    var home = Place(folder: downloads, path: [])
    if let senderFolder {
      guard let (name, folder) = try downloads.findFolder(for: senderFolder) else { return nil }
      home = Place(folder: folder, path: [name])
    }
    // Through the queue of writes, which may still hold the record of the update before.
    for record in try await database.write({ try ReplicaTable($0).candidates(of: owner) }) {
      let replica = try Replica(record, as: summary, in: home) {
        try indexes().fileMadeIfMissing(FileName(fitting: $0.rawValue))
      }
      if let replica { return replica }
    }
    return nil
  }

  /// For content that has landed as something new. Nil if an older release of Earshot had staged it.
  func makeRecord(
    of move: MoveIntent, from staging: StagingRecord, for owner: ReplicaOwner,
    as summary: TransferSummary
  ) -> ReplicaRecord? {
    let manifest = staging.checkpoint.manifest
    // An uploaded folder need not have an entry of its own.
    let bare = Arrival(ContentEntry(path: .top, kind: .folder, permissions: 0o777, modified: nil))
    guard let variant = move.variant,
      let top = manifest.top ?? (summary.kind == .folder ? bare : nil)
    else { return nil }
    var record = ReplicaRecord(
      owner: owner, place: ReplicaRecord.place(of: move.path), revision: staging.id,
      isUpdated: summary.isUpdate, inode: move.inode,
      top: IndexEntry(top.entry, as: variant, holding: top.staged?.content ?? .none),
      sha256: move.digest)
    guard summary.kind == .folder else { return record }
    do {
      try writeIndex(of: &record) { add in
        let hidden = try Folder(path: staging.downloads).folder(staging.folderName)
        try Manifest.forEachArrival(in: hidden, at: manifest) { arrival in
          guard !arrival.entry.path.names.isEmpty else { return }
          try add(
            IndexEntry(
              arrival.entry, as: arrival.staged?.variant ?? .init(),
              holding: arrival.staged?.content ?? .none))
        }
      }
    } catch {
      // The content has landed all the same. An update then replaces none of it.
      Log.warning("Cannot record what the transfer \(staging.id) has brought: \(error)")
    }
    return record
  }

  /// For a replica that an update has been merged into.
  func makeRecord(of replica: Replica, updatedBy transfer: TransferID, to digest: SHA256Digest?)
    throws -> ReplicaRecord
  {
    try replica.index.sync()
    var record = replica.record
    record.place = ReplicaRecord.place(of: replica.path)
    (record.revision, record.isUpdated) = (transfer, true)
    // After a merge that failed, a single file may still be the old one.
    if !record.top.content.hasSameContent(as: replica.index.top.content) { record.sha256 = digest }
    (record.top, record.indexCount) = (replica.index.top, replica.index.count)
    if replica.index.isMostlyOutdated { try writeIndex(of: &record, replica.index.forEachEntry) }
    return record
  }

  /// Gives the record a new file of entries. `ReplicaCleaner` removes the one before.
  private func writeIndex(
    of record: inout ReplicaRecord, _ entries: (_ add: (IndexEntry) throws -> Void) throws -> Void
  ) throws {
    let id: ReplicaRecord.IndexID = runtime.randomID()
    (record.indexID, record.indexCount) = (id, 0)
    let folder = try indexes()
    var (list, count) = (RecordWriter(try folder.makeFile(FileName(fitting: id.rawValue))), 0)
    try entries { entry in
      try list.append(entry)
      count += 1
    }
    try list.flush()
    try list.file.sync()
    try folder.sync()
    record.indexCount = count
  }

  private func indexes() throws -> Folder {
    try Folder(making: dataFolder.path + "/" + Self.folderName.text, permissions: 0o700)
  }
}
