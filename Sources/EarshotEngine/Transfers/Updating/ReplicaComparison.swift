import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotSystem

/// At the receiver of an update: judges the sender's lists by the replica. It changes nothing.
struct ReplicaComparison {
  private let replica: Replica
  /// What was wanted over an earlier link is not known any more.
  private let isResumed: Bool
  /// The second thread of each `StatusPrefetch`.
  private let helper: any WorkQueue
  /// Those in which something is wanted. That will move their dates, so their own entries, which
  /// follow their contents, are wanted too.
  private var changedFolders: Set<IndexKey> = []
  private var judged = 0

  init(with replica: Replica, isResumed: Bool, helper: any WorkQueue) {
    self.replica = replica
    self.isResumed = isResumed
    self.helper = helper
  }

  mutating func verdicts(on list: EntryList) throws -> [Verdict] {
    judged += list.items.count
    guard judged <= ContentEntry.mostInTransfer else {
      throw FormatError("it lists more entries than a folder may have")
    }
    var verdicts: [Verdict] = []
    while case let rest = list.items[verdicts.count...], let first = rest.first {
      let run = first.isFolder ? rest.prefix(1) : rest.prefix { $0.isSiblingFile(of: first) }
      let prefetch = first.isFolder ? nil : try startPrefetch(of: run)
      for (index, item) in run.enumerated() {
        verdicts.append(try verdict(on: item, prefetched: prefetch?.take(index)))
      }
    }
    return verdicts
  }

  /// For files of one folder.
  private func startPrefetch(of files: ArraySlice<EntryList.Item>) throws -> StatusPrefetch? {
    guard let first = files.first, let (place, _) = try replica.parent(of: first.path) else {
      return nil
    }
    return StatusPrefetch(of: files.compactMap { $0.path.names.last }, in: place.folder, on: helper)
  }

  private mutating func verdict(on item: EntryList.Item, prefetched: FileStatus?) throws -> Verdict
  {
    let key = IndexKey(item.path.names[...], isFolder: item.isFolder)
    let known = try replica.index.entry(for: key)
    let verdict =
      try item.isFolder
      ? verdict(onFolder: item, key, known) : verdict(onFile: item, known, prefetched: prefetched)
    if verdict != .unchanged {
      changedFolders.insert(IndexKey(item.path.names.dropLast(), isFolder: true))
    }
    return verdict
  }

  private mutating func verdict(
    onFolder item: EntryList.Item, _ key: IndexKey, _ known: IndexEntry?
  )
    throws -> Verdict
  {
    guard changedFolders.remove(key) == nil, !isResumed, item.isVersion(of: known),
      try replica.folders?.place(at: item.path.names[...])?.isInDoubt == false
    else { return .wanted }
    return .unchanged
  }

  /// `prefetched` is the status of `wanted`, the sender's name. It is of no use if the copy has another
  /// name here, such as `a (2).txt`.
  private func verdict(onFile item: EntryList.Item, _ known: IndexEntry?, prefetched: FileStatus?)
    throws -> Verdict
  {
    guard let known, let (place, wanted) = try replica.parent(of: item.path),
      case let name = known.variant.name(for: wanted, isFolder: false),
      let status = try replica.find(
        known.content, as: name, in: place.folder, trustingDates: !place.isInDoubt,
        prefetched: name == wanted ? prefetched : nil)
    else { return .wanted }
    guard !known.content.isSymlink else { return item.isVersion(of: known) ? .unchanged : .wanted }
    // If only its date has moved here, a touch records that, and spares the next update the reading.
    return item.isVersion(of: known) && status.modified == known.content.modified
      ? .unchanged : .wantedUnless(size: status.size, checksum: known.content.checksum)
  }
}

extension EntryList.Item {
  /// The counts keep `RelativePath.top`, which has no name to prefetch, apart from the files in it.
  fileprivate func isSiblingFile(of other: EntryList.Item) -> Bool {
    !isFolder && path.names.count == other.path.names.count
      && path.names.dropLast() == other.path.names.dropLast()
  }

  fileprivate func isVersion(of known: IndexEntry?) -> Bool {
    version != nil && version == known?.version
  }
}
