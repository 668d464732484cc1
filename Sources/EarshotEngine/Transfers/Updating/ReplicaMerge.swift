import EarshotDomain
import EarshotFiles
import EarshotSystem

/// Moves an update's arrivals into its replica, one by one.
///
/// A file is replaced only if reading it shows it to be what the sender delivered, and only once the
/// `VersionArchive` holds it, synced. Each step goes by what is on the disk, so after a crash the
/// whole merge is simply run again.
final class ReplicaMerge {
  private enum Step {
    /// Under the first name that is free.
    case add
    /// `isLinked`: the archive has the old file already. Without hard links it has to be moved there.
    case replace(NameVariant, old: FileStatus, isLinked: Bool)
    /// That name has the arrival's content already.
    case restamp(NameVariant, Fingerprint)
    /// A folder, whose contents have been moved by then.
    case date
  }

  /// How many steps share one sync of the archive.
  private static let batchSize = 1000

  private(set) var report: UpdateReport
  private let replica: Replica
  private let hidden: Folder
  private let manifest: Manifest.State
  private var archive: VersionArchive
  private var unsynced = UnsyncedItems()
  /// Those that have been made, and have yet to get their permissions.
  private var newFolders: Set<FileStatus.Identity> = []
  /// What the umask and the downloads folder leave of all permissions. A new folder shows that.
  private lazy var allowedPermissions = Result {
    try hidden.makeFolder(FileName(fitting: "probe")).status().permissions
  }

  init(
    _ staging: StagingRecord, into replica: Replica, in downloads: Folder,
    keepingIn versions: FileName
  ) throws {
    self.replica = replica
    hidden = try downloads.folder(staging.folderName)
    manifest = staging.checkpoint.manifest
    archive = VersionArchive(named: versions, in: downloads)
    report = UpdateReport(unchanged: staging.checkpoint.unchanged)
    try replica.beginMerge()
  }

  func run() throws {
    // Folders come first, so that no file lies in one that is more open than the sender's.
    try Manifest.forEachArrival(in: hidden, at: manifest) { arrival in
      if arrival.entry.kind == .folder { try prepareFolder(arrival.entry) }
    }
    var batch: [(Arrival, Step)] = []
    func finishBatch() throws {
      try archive.sync()
      for (arrival, step) in batch { try take(step, for: arrival) }
      batch = []
    }
    try Manifest.forEachArrival(in: hidden, at: manifest) { arrival in
      try replica.index.checkRoom(for: IndexKey(arrival.entry))
      if let step = try plan(for: arrival) { batch.append((arrival, step)) }
      if batch.count == Self.batchSize { try finishBatch() }
    }
    try finishBatch()
  }

  /// Makes what has been merged safe.
  func sync() throws {
    try archive.sync()
    try unsynced.sync()
  }

  // MARK: Planning

  /// Nil if the receiver has changed or removed the file since it was compared, or since a crash.
  private func plan(for arrival: Arrival) throws -> Step? {
    guard arrival.entry.kind != .folder else { return .date }
    let (place, wanted) = try parent(of: arrival.entry)
    let known = try replica.index.entry(for: IndexKey(arrival.entry))
    func find(_ content: Fingerprint, as variant: NameVariant, trustingDates: Bool = false) throws
      -> FileStatus?
    {
      try replica.find(
        content, as: variant.name(for: wanted, isFolder: false), in: place.folder,
        trustingDates: trustingDates)
    }
    guard let staged = arrival.staged else {
      guard let known, try find(known.content, as: known.variant, trustingDates: true) != nil else {
        return nil
      }
      return .restamp(known.variant, known.content)
    }
    guard try source(of: arrival.entry, staged) != nil else {
      return try planAfterCrash(for: staged.content, known: known, wanted: wanted, in: place)
    }
    // Within a folder, the owner may have moved what landed beside a file over that file. At the top,
    // what has the plain name may be anybody's.
    let isTop = arrival.entry.path.names.isEmpty
    for variant in [known?.variant, isTop || known?.variant == .init() ? nil : .init()].compactMap(
      \.self)
    {
      if let known, let old = try find(known.content, as: variant) {
        guard !known.content.hasSameContent(as: staged.content) else {
          return .restamp(variant, staged.content)
        }
        let name = variant.name(for: wanted, isFolder: false)
        return .replace(variant, old: old, isLinked: try archive.link(name, in: place, old))
      }
      if !isTop, try find(staged.content, as: variant) != nil {
        return .restamp(variant, staged.content)
      }
    }
    return .add
  }

  /// Finds the name that an arrival was moved to before the crash.
  private func planAfterCrash(
    for content: Fingerprint, known: IndexEntry?, wanted: FileName, in place: Place
  ) throws -> Step? {
    func name(_ variant: NameVariant) -> FileName { variant.name(for: wanted, isFolder: false) }
    let taken = FileName.Spelling.allCases.flatMap { spelling in
      (1...).prefix {
        (try? place.folder.status(of: name(.init(copy: $0, spelling: spelling)))) != nil
      }
      .map { NameVariant(copy: $0, spelling: spelling) }
    }
    // It took the last name that was free, unless it replaced the one that is known.
    for variant in [known?.variant].compactMap(\.self) + taken.reversed() {
      guard
        try replica.find(content, as: name(variant), in: place.folder, trustingDates: false) != nil
      else { continue }
      count(variant, known: known, hasReplaced: archive.holds(name(variant), in: place))
      return .restamp(variant, content)
    }
    return nil
  }

  // MARK: Acting

  private func prepareFolder(_ entry: ContentEntry) throws {
    let folder = try makeFolder(at: entry.path.names[...])
    // What the receiver has chosen stays, until the sender changes its own.
    let isNew = newFolders.remove(try folder.status().identity) != nil
    let known = try replica.index.entry(for: IndexKey(entry))
    guard isNew || known?.permissions != entry.permissions else { return }
    let wanted = try allowedPermissions.get() & entry.permissions | 0o700
    if try folder.status().permissions != wanted { try folder.setPermissions(wanted) }
  }

  private func take(_ step: Step, for arrival: Arrival) throws {
    let entry = arrival.entry
    switch step {
    case .date:
      let folder = try makeFolder(at: entry.path.names[...])
      if let modified = entry.modified { try folder.setModified(modified) }
      unsynced.add(folder)
      let isTop = entry.path.names.isEmpty
      try replica.index.set(IndexEntry(entry, as: isTop ? replica.index.top.variant : .init()))
    case .restamp(let variant, let content):
      try restamp(entry, as: variant, holding: content)
    case .add, .replace:
      try move(arrival, by: step)
    }
  }

  private func move(_ arrival: Arrival, by step: Step) throws {
    guard let staged = arrival.staged,
      let (source, sourceName) = try source(of: arrival.entry, staged)
    else { return }
    let (place, wanted) = try parent(of: arrival.entry)
    unsynced.add(place.folder)
    var search = NameSearch(for: wanted, isFolder: false)
    var replaced: NameVariant?
    if case .replace(let variant, let old, let isLinked) = step,
      case let name = variant.name(for: wanted, isFolder: false),
      try place.folder.status(of: name)?.isUnwritten(since: old) == true
    {
      if !isLinked { try archive.move(name, in: place) }
      try source.move(sourceName, to: place.folder, replacing: name)
      replaced = variant
    } else {
      try search.first { name throws(SystemError) in
        try source.move(sourceName, to: place.folder, as: name)
      }
    }
    let variant = replaced ?? search.variant
    let known = try replica.index.entry(for: IndexKey(arrival.entry))
    // Without hard links, a crash may have come just after the old file was moved to the archive.
    let hasReplaced = replaced != nil || known != nil && archive.holds(search.name, in: place)
    count(variant, known: known, hasReplaced: hasReplaced)
    try replica.index.set(IndexEntry(arrival.entry, as: variant, holding: staged.content))
  }

  private func restamp(_ entry: ContentEntry, as variant: NameVariant, holding content: Fingerprint)
    throws
  {
    guard !content.isSymlink else {
      return try replica.index.set(IndexEntry(entry, as: variant, holding: content))
    }
    let (place, wanted) = try parent(of: entry)
    unsynced.add(place.folder)
    guard let file = try? place.folder.file(variant.name(for: wanted, isFolder: false)) else {
      return
    }
    if try replica.index.entry(for: IndexKey(entry))?.permissions != entry.permissions {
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

  private func count(_ variant: NameVariant, known: IndexEntry?, hasReplaced: Bool) {
    if hasReplaced {
      report.replaced += 1
    } else if variant.copy > 1, variant != known?.variant {
      report.conflicts += 1
    }
  }

  private func parent(of entry: ContentEntry) throws -> (place: Place, wanted: FileName) {
    try replica.makeParent(of: entry.path, made: noteNew)
  }

  private func makeFolder(at names: ArraySlice<FileName>) throws -> Folder {
    try replica.makeFolder(at: names, made: noteNew).folder
  }

  private func noteNew(_ folder: Folder, in above: Folder) throws {
    newFolders.insert(try folder.status().identity)
    unsynced.add(above)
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
