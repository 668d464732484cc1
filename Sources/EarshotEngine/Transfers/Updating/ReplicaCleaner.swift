import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import FoundationEssentials

/// Once a day, removes the versions whose time is up, and forgets replicas that have long been gone.
@Network
final class ReplicaCleaner: ExpiringWork {
  private nonisolated static let interval = Duration.seconds(86_400)
  /// An owner who moves a replica away for a while, or a drive that takes turns, may bring it back.
  private static let gracePeriod = Duration.seconds(90 * 86_400)

  private let context: EngineContext
  private let disk: DownloadsDisk
  private var nextSweep: RunningTime

  init(_ context: EngineContext, disk: DownloadsDisk) {
    self.context = context
    self.disk = disk
    nextSweep = context.runningTime + .seconds(600)
  }

  func bringForward(to drain: DrainDeadline) {}

  /// It returns no deadline, since `DeadlineScheduler` calls it every hour anyway. The sweep is not
  /// awaited, since the downloads disk may hang.
  func failOverdue() -> RunningTime? {
    let now = context.runningTime
    guard now >= nextSweep else { return nil }
    nextSweep = now + Self.interval
    context.runtime.spawn { [self] in
      let worker = context.runtime.worker(named: "tidy")
      do {
        try await removeVersions(expiredAt: now, on: worker)
        try await forgetMissingReplicas(at: now, on: worker)
        try await removeUnusedIndexes(on: worker)
      } catch {
        Log.warning("Cannot tidy up after updates: \(error)")
      }
    }
    return nil
  }

  private func removeVersions(expiredAt now: RunningTime, on worker: any WorkQueue) async throws {
    for versions in try await context.database.read({ try KeptVersions.expired(at: now, in: $0) }) {
      do {
        try await worker.run { [disk] in
          try disk.checkMounted(versions.downloads)
          try Folder(path: versions.downloads).folder(KeptVersions.folderName).remove(versions.name)
        }
      } catch let error as SystemError where error.isMissingFile {
        // The owner has removed them.
      } catch {
        Log.warning("Cannot remove the earlier versions in \(versions.name.text.quoted): \(error)")
        continue
      }
      try await context.database.write(versions.delete)
    }
  }

  /// Records hold no names, so the names on the disk are tried against them.
  private func forgetMissingReplicas(at now: RunningTime, on worker: any WorkQueue) async throws {
    let places = try await context.database.read { try ReplicaTable($0).places() }
    guard !places.isEmpty else { return }
    let missing = try await worker.run { [disk] in
      var missing = places
      guard let downloads = try disk.openIfPresent() else { return missing }
      var walk = try TreeWalk(downloads)
      while let step = try walk.next() {
        guard case .found(let item) = step else { continue }
        missing.remove(ReplicaRecord.place(of: item.path))
        // It may be the folder of a sender or an app.
        if item.path.names.count == 1 { try? walk.enter(item) }
      }
      return missing
    }
    try await context.database.write { [gracePeriod = Self.gracePeriod] in
      try ReplicaTable($0).noteMissing(missing, at: now, forgettingAfter: gracePeriod)
    }
  }

  /// An index is written before its record, so a new one is left alone.
  private func removeUnusedIndexes(on worker: any WorkQueue) async throws {
    let used = try await context.database.read { try ReplicaTable($0).indexIDs() }
    try await worker.run { [dataFolder = disk.dataFolder] in
      guard let (_, folder) = try dataFolder.directory.findFolder(for: ReplicaStore.folderName)
      else {
        return
      }
      let limit = Date.now.timeIntervalSince1970 - Self.interval / .seconds(1)
      let listing = try Listing(of: folder)
      while let name = try listing.next() {
        guard !used.contains(name.text), let status = try folder.status(of: name) else { continue }
        if Double(status.modified.seconds) < limit { try folder.remove(name) }
      }
    }
  }
}
