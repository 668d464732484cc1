import EarshotDomain
import EarshotFiles
import EarshotSystem
import Glibc

/// Moves an update's arrivals into its replica, one by one.
///
/// A file is replaced only if reading it shows it to be what the sender delivered, and only once the
/// `VersionArchive` holds it, synced. Each step goes by what is on the disk, so after a crash the
/// whole merge is simply run again.
final class ReplicaMerge {
  private struct Step {
    let arrival: Arrival
    /// Nil for a folder.
    var plan: MergePlanner.Plan?
  }

  /// How many steps share one sync of the archive.
  private static let batchSize = 1000

  /// What the update has brought, as far as it is merged.
  private(set) var landed: TransferSummary
  private let replica: Replica
  private let hidden: Folder
  private let manifest: Manifest.State
  private var archive: VersionArchive
  private var unsynced = UnsyncedItems()
  /// What the umask and the downloads folder leave of all permissions. A new folder shows that.
  private lazy var allowedPermissions = Result {
    try hidden.makeFolder(FileName(fitting: "probe")).status().permissions
  }

  init(
    _ staging: StagingRecord, of received: TransferSummary, into replica: Replica,
    in downloads: Folder, keepingIn versions: FileName
  ) throws {
    self.replica = replica
    hidden = try downloads.folder(staging.folderName)
    manifest = staging.checkpoint.manifest
    archive = VersionArchive(named: versions, in: downloads)
    landed = received
    landed.details.update = UpdateReport(unchanged: staging.checkpoint.unchanged)
    try replica.beginMerge()
  }

  func run() throws {
    // Folders come first, so that no file lies in one that is more open than the sender's.
    try Manifest.forEachArrival(in: hidden, at: manifest) { arrival in
      guard arrival.entry.kind == .folder else { return }
      // The second pass meets the same error, and adds the folder to `landed.skipped`.
      do { try prepareFolder(arrival.entry) } catch  where error.isForbidden {}
    }
    var batch: [Step] = []
    func finishBatch() throws {
      try archive.sync()
      for step in batch { try unlessForbidden(step.arrival) { try carryOut(step) } }
      batch = []
    }
    try Manifest.forEachArrival(in: hidden, at: manifest) { arrival in
      try replica.index.checkRoom(for: IndexKey(arrival.entry))
      try unlessForbidden(arrival) { if let step = try prepare(arrival) { batch.append(step) } }
      if batch.count == Self.batchSize { try finishBatch() }
    }
    try finishBatch()
  }

  /// Syncs what has been merged, and the archive before it.
  func sync() throws {
    try archive.sync()
    try unsynced.sync()
  }

  /// Skips the arrival if `work` is denied permission, so that the rest is still merged.
  private func unlessForbidden(_ arrival: Arrival, _ work: () throws -> Void) throws {
    do {
      try work()
    } catch  where error.isForbidden && arrival.entry.path != .top {
      landed.skipped.add(arrival.entry.path, because: .unwritable)
      guard arrival.entry.kind == .file, let content = arrival.staged?.content else { return }
      landed.files -= 1
      landed.size? -= content.size
    }
  }

  private func prepareFolder(_ entry: ContentEntry) throws {
    let folder = try place(at: entry.path.names[...]).folder
    // What the receiver has chosen stays, until the sender changes its own.
    guard try replica.index.entry(for: IndexKey(entry))?.permissions != entry.permissions else {
      return
    }
    let wanted = try allowedPermissions.get() & entry.permissions | 0o700
    if try folder.status().permissions != wanted { try folder.setPermissions(wanted) }
  }

  /// Nil if there is nothing to do.
  private func prepare(_ arrival: Arrival) throws -> Step? {
    guard arrival.entry.kind != .folder else { return Step(arrival: arrival) }
    let planner = try planner(for: arrival.entry)
    guard let staged = arrival.staged else {
      return try planner.planForTouched().map { Step(arrival: arrival, plan: $0) }
    }
    guard try source(of: arrival.entry, staged) != nil else {
      guard let variant = try planner.variant(ofMoved: staged.content) else { return nil }
      count(variant, by: planner)
      return Step(arrival: arrival, plan: .restamp(variant, staged.content))
    }
    let plan = try planner.plan(for: staged.content, isTop: arrival.entry.path == .top)
    if case .replace(let variant, let old) = plan {
      guard planner.place.folder.isWritable else { throw SystemError("replace a file") }
      try archiveOldVersion(planner.name(variant), old, by: planner)
    }
    return Step(arrival: arrival, plan: plan)
  }

  /// Puts the old version into the archive, and leaves it in its place too.
  private func archiveOldVersion(_ name: FileName, _ old: FileStatus, by planner: MergePlanner)
    throws
  {
    guard try !archive.link(name, in: planner.place, old), let known = planner.known else { return }
    // It may have been copied before a crash.
    let kept = try archive.folder(for: planner.place)
    guard try replica.find(known.content, as: name, in: kept, trustingDates: false) == nil else {
      return
    }
    try archive.copy(name, in: planner.place, through: hidden)
  }

  private func carryOut(_ step: Step) throws {
    let entry = step.arrival.entry
    switch step.plan {
    case nil:
      try finishFolder(entry)
    case .restamp(let variant, let content):
      try restamp(entry, as: variant, holding: content)
    case .add, .replace:
      try move(step)
    }
  }

  /// Sets a folder's date and records it in the index. Its contents have been moved by now.
  private func finishFolder(_ entry: ContentEntry) throws {
    let place = try place(at: entry.path.names[...])
    if let modified = entry.modified { try place.folder.setModified(modified) }
    let earlier = try replica.index.entry(for: IndexKey(entry))?.variant ?? NameVariant()
    let variant = entry.path == .top ? earlier : place.variant
    // Its name here may have changed since the comparison, which then judged another folder's files.
    // Without a version, the next update finds it `isInDoubt` and reads them.
    var entry = entry
    if variant != earlier { entry.version = nil }
    try replica.index.set(IndexEntry(entry, as: variant))
  }

  private func move(_ step: Step) throws {
    let entry = step.arrival.entry
    guard let staged = step.arrival.staged, let (source, name) = try source(of: entry, staged)
    else {
      return
    }
    let planner = try planner(for: entry)
    let target = planner.place.folder
    let variant: NameVariant
    if case .replace(let planned, let old) = step.plan,
      try target.status(of: planner.name(planned))?.isUnwritten(since: old) == true
    {
      variant = planned
      try source.move(name, to: target, replacing: planner.name(variant))
      landed.details.update?.replaced += 1
    } else {
      var search = NameSearch(for: planner.wanted, isFolder: false)
      try search.first { free throws(SystemError) in try source.move(name, to: target, as: free) }
      variant = search.variant
      count(variant, by: planner)
    }
    try replica.index.set(IndexEntry(entry, as: variant, holding: staged.content))
  }

  private func restamp(_ entry: ContentEntry, as variant: NameVariant, holding content: Fingerprint)
    throws
  {
    let planner = try planner(for: entry)
    guard !content.isSymlink else {
      return try replica.index.set(IndexEntry(entry, as: variant, holding: content))
    }
    guard let file = try? planner.place.folder.file(planner.name(variant)) else { return }
    if planner.known?.permissions != entry.permissions {
      try file.setPermissions(allowedPermissions.get() & (entry.permissions | 0o600))
      unsynced.add(file)
    }
    if let modified = entry.modified, try file.status().modified != modified {
      try file.setModified(modified)
      unsynced.add(file)
    }
    let found = Fingerprint(of: try file.status(), checksum: content.checksum)
    try replica.index.set(IndexEntry(entry, as: variant, holding: found))
  }

  /// Counts an arrival that has landed as `variant`: as replaced if the archive got its old version
  /// before a crash, and as a conflict if its name has a new number.
  private func count(_ variant: NameVariant, by planner: MergePlanner) {
    if planner.known != nil, archive.holds(planner.name(variant), in: planner.place) {
      landed.details.update?.replaced += 1
    } else if variant.copy > 1, variant != planner.known?.variant {
      landed.details.update?.conflicts += 1
    }
  }

  private func planner(for entry: ContentEntry) throws -> MergePlanner {
    if entry.path != .top { try place(at: entry.path.names.dropLast()) }
    guard let (place, wanted) = try replica.parent(of: entry.path) else {
      throw SystemError.replicaGone
    }
    unsynced.add(place.folder)
    return MergePlanner(
      replica: replica, place: place, wanted: wanted,
      known: try replica.index.entry(for: IndexKey(entry)))
  }

  /// Makes it if it is missing, which changes those above it too.
  @discardableResult
  private func place(at names: ArraySlice<FileName>) throws -> Place {
    guard let folders = replica.folders, let place = try folders.place(at: names) else {
      throw SystemError.replicaGone
    }
    for folder in folders.open { unsynced.add(folder) }
    return place
  }

  /// Nil once it has been moved.
  private func source(of entry: ContentEntry, _ staged: Arrival.Staged) throws -> (
    Folder, FileName
  )? {
    let path = StagedFiles.path(of: entry, numbered: staged.number)
    let folder = try hidden.passing(through: path.dropLast())
    let name = staged.variant.name(for: path[path.count - 1], isFolder: false)
    return try folder.status(of: name).map { _ in (folder, name) }
  }
}

extension FileStatus {
  /// `changed` tells nothing here, since a hard link moves it too.
  fileprivate func isUnwritten(since earlier: FileStatus) -> Bool {
    (identity, size, modified) == (earlier.identity, earlier.size, earlier.modified)
  }
}

extension Error {
  fileprivate var isForbidden: Bool { [EACCES, EPERM].contains((self as? SystemError)?.code) }
}
