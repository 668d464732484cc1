import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// What failed transfers leave behind for a retry: the receiver's hidden folder, and the sender's
/// spool files. Each stays for a day, or until its room is needed.
@Network
final class KeptContent: ExpiringWork {
  static let time = Duration.seconds(86_400)
  /// A disk that another program has filled is often freed again soon. After this long, the
  /// database's need for room comes first.
  private static let shortestTime = Duration.seconds(3600)

  private struct Item {
    let record: TransferRecord
    /// It may still be writing its last checkpoint.
    var work: Task<Void, Never>?

    var bytes: Int64 {
      guard let source = record.source else { return record.transferred }
      return source.path == nil ? record.summary.size ?? 0 : 0
    }
  }

  private let context: EngineContext
  private let spool: Spool
  private let cleaner: StagingCleaner
  private let disk: DownloadsDisk
  private var items: [TransferID: Item] = [:]
  private var isRelievingDatabase = false

  init(_ context: EngineContext, spool: Spool, cleaner: StagingCleaner, disk: DownloadsDisk) {
    self.context = context
    self.spool = spool
    self.cleaner = cleaner
    self.disk = disk
  }

  func contains(_ id: TransferID) -> Bool { items[id] != nil }

  /// For a record that has `keptUntil`. It takes over an outgoing one's hold on the spool.
  func keep(_ record: TransferRecord, after work: Task<Void, Never>? = nil) {
    items[record.id] = Item(record: record, work: work)
  }

  /// Gives `retry` the hidden folder of an earlier transfer of the same content, and returns
  /// whether there was one.
  func handOver(to retry: TransferRecord) async throws(Failure) -> Bool {
    let matches = items.values.filter {
      $0.record.direction == .incoming && $0.record.peer == retry.peer
        && context.sessionApps[$0.record.session] == context.sessionApps[retry.session]
        && $0.record.content == retry.content && $0.record.summary.kind == retry.summary.kind
    }
    guard retry.content != nil, let item = matches.max(by: { $0.bytes < $1.bytes }) else {
      return false
    }
    let earlier = item.record.id
    items[earlier] = nil
    await item.work?.value
    do {
      try await context.database.write { connection in
        try StagingRecord.handOver(from: earlier, to: retry.id, in: connection)
        try TransferTable(connection).stopKeeping(earlier)
      }
    } catch {
      items[earlier] = item
      throw error
    }
    return true
  }

  func drop(where matches: (TransferRecord) -> Bool) async {
    for id in items.filter({ matches($0.value.record) }).keys.sorted() { await drop(id) }
  }

  /// Drops the oldest items on the disk of `folder`, if that leaves room for `bytes`. Returns whether
  /// it has dropped any.
  func makeRoom(for bytes: Int64, in folder: String) async -> Bool {
    var hasDropped = false
    // It is measured again, since a copy in the spool goes only with the last transfer that needs it.
    while var (lacking, candidates) = await shortage(of: bytes, in: folder),
      Self.bytes(of: candidates) >= lacking
    {
      while lacking > 0, let oldest = candidates.popLast() {
        lacking -= oldest.bytes
        await drop(oldest.record.id)
      }
      hasDropped = true
    }
    return hasDropped
  }

  /// An upload to several members has one copy for all of them.
  private static func bytes(of items: [Item]) -> Int64 {
    var counted: Set<Source.ID> = []
    return items.filter { $0.record.source.map { counted.insert($0.id).inserted } ?? true }
      .reduce(0) { $0 + $1.bytes }
  }

  func bringForward(to drain: DrainDeadline) {}

  /// The removing is not awaited, since a disk that hangs must not hold up other deadlines.
  func failOverdue() -> RunningTime? {
    guard !items.isEmpty else { return nil }
    let now = context.runningTime
    context.runtime.spawn { [self] in
      await drop { $0.keptUntil ?? .zero <= now }
      await relieveDatabase(ofItemsKeptUntil: now + Self.time - Self.shortestTime)
    }
    return items.values.compactMap(\.record.keptUntil).filter { $0 > now }.min()
  }

  private func relieveDatabase(ofItemsKeptUntil limit: RunningTime) async {
    func isOld(_ item: Item) -> Bool { item.record.keptUntil ?? .zero <= limit }
    guard !isRelievingDatabase, items.values.contains(where: isOld) else { return }
    isRelievingDatabase = true
    defer { isRelievingDatabase = false }
    let candidates = await shortage(of: 0, in: disk.dataFolder.path)?.candidates ?? []
    for item in candidates where isOld(item) { await drop(item.record.id) }
  }

  /// Nil if the disk has room for `bytes`, or cannot be measured. The candidates are the items that
  /// take room on it, newest first.
  private func shortage(of bytes: Int64, in folder: String) async -> (
    bytes: Int64, candidates: [Item]
  )? {
    guard items.values.contains(where: { $0.bytes > 0 }) else { return nil }
    let places: [Direction: String] = [.incoming: disk.path, .outgoing: disk.dataFolder.path]
    let measured = try? await context.runtime.worker(named: "measure").run {
      () throws -> (lacking: Int64, directions: [Direction]) in
      let target = try Folder(path: folder)
      let (spare, device) = try (target.diskSpace().spare, target.status().identity.device)
      guard spare < bytes else { return (0, []) }
      let onSameDisk = places.filter {
        (try? FileStatus(path: $0.value))?.identity.device == device
      }
      return (bytes - spare, Array(onSameDisk.keys))
    }
    guard let measured, measured.lacking > 0 else { return nil }
    let candidates = items.values
      .filter { $0.bytes > 0 && measured.directions.contains($0.record.direction) }
      .sorted {
        ($0.record.keptUntil ?? .zero, $0.record.id) > ($1.record.keptUntil ?? .zero, $1.record.id)
      }
    return (measured.lacking, candidates)
  }

  private func drop(_ id: TransferID) async {
    guard let item = items.removeValue(forKey: id) else { return }
    context.retries.write("the transfers that are kept") {
      try TransferTable($0).stopKeeping(id)
    } then: {
    }
    if let source = item.record.source {
      spool.release(source)
      await spool.waitForRemovals()
    } else {
      await item.work?.value
      await cleaner.removeStaging(of: id)
    }
  }
}
