import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import FoundationEssentials

/// Removes hidden folders that no transfer needs any more, also from a disk that was away.
@Network
final class StagingCleaner {
  private static let retryInterval = Duration.seconds(15)
  private static let searchInterval = Duration.seconds(60)
  /// A hidden folder that this gateway knows nothing of may be another's that shares the downloads
  /// folder. It is left alone until nothing has been written to it for this long.
  private nonisolated static let strangerAge = Limits.absence * 2

  private let context: EngineContext
  private let disk: DownloadsDisk
  /// Of its own, since the downloads disk may hang.
  private let worker: any WorkQueue
  private let retryTimer: OneShotTimer
  /// Those whose hidden folder could not be removed yet.
  private var pending: Set<TransferID> = []
  private var lastSearch: Instant?
  private var isTidying = false

  init(_ context: EngineContext, disk: DownloadsDisk) {
    self.context = context
    self.disk = disk
    worker = context.runtime.worker(named: "tidy")
    retryTimer = OneShotTimer(context.runtime)
  }

  /// Removes the transfer's hidden folder, and then the record of that folder.
  func removeStaging(of id: TransferID) async {
    do {
      if let staging = try await context.database.read({ try StagingRecord.find(id, in: $0) }) {
        try await worker.run { [disk] in
          try disk.checkMounted(staging.downloads)
          try staging.removeFolder()
        }
        try await context.database.write { try StagingRecord.delete(id, in: $0) }
      }
      pending.remove(id)
    } catch {
      if pending.insert(id).inserted {
        Log.warning("What arrived of the transfer \(id) cannot be removed yet: \(error)")
      }
      if !retryTimer.isSet { retryTimer.set(after: Self.retryInterval) { self.tidySoon() } }
    }
  }

  /// Tries the removals that have failed again, and now and then looks for orphans.
  func tidySoon() {
    guard !isTidying else { return }
    isTidying = true
    context.runtime.spawn { [self] in
      for id in pending.sorted() { await removeStaging(of: id) }
      if lastSearch.map({ context.runtime.now - $0 >= Self.searchInterval }) ?? true {
        do {
          try await removeOrphans()
          lastSearch = context.runtime.now
        } catch {
          Log.debug("Cannot look through the downloads folder: \(error)")
        }
      }
      isTidying = false
      if !pending.isEmpty { retryTimer.set(after: Self.retryInterval) { self.tidySoon() } }
    }
  }

  /// An orphan is a hidden folder without a record: its disk was swapped for another, or the data
  /// folder was wiped. A record is written before its folder, so the folders are listed first.
  private func removeOrphans() async throws {
    let found = try await worker.run { [disk] in try Self.hiddenFolders(on: disk) }
    guard !found.isEmpty else { return }
    let orphans = try await context.database.read { connection in
      let inUse = Set(try StagingRecord.all(in: connection).map(\.folderName))
      return try found.filter { folder in
        guard !inUse.contains(folder.name) else { return false }
        let record = try TransferTable(connection).find(folder.id)
        return record?.direction == .incoming ? record?.isSettled == true : folder.isAbandoned
      }
    }
    try await worker.run { [disk] in
      for orphan in orphans { try Folder(path: disk.path).remove(orphan.name) }
    }
  }

  private nonisolated static func hiddenFolders(on disk: DownloadsDisk) throws
    -> [(name: FileName, id: TransferID, isAbandoned: Bool)]
  {
    guard let downloads = try disk.openIfPresent() else { return [] }
    let listing = try Listing(of: downloads)
    var found: [(FileName, TransferID, Bool)] = []
    while let name = try listing.next() {
      guard name.bytes.starts(with: StagingRecord.namePrefix.utf8),
        let id = TransferID(rawValue: String(name.text.dropFirst(StagingRecord.namePrefix.count))),
        // Another user's cannot be opened, and is theirs to remove.
        let folder = try? downloads.folder(name)
      else { continue }
      let parts = try [folder.status()] + StagedFiles.parts.compactMap(folder.status(of:))
      let limit = Date.now.timeIntervalSince1970 - strangerAge / .seconds(1)
      found.append((name, id, parts.allSatisfy { Double($0.modified.seconds) < limit }))
    }
    return found
  }
}
