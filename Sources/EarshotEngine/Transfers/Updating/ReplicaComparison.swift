import EarshotDomain
import EarshotEncoding
import EarshotFiles

/// At the receiver of an update: judges the sender's lists by the replica. It changes nothing.
struct ReplicaComparison {
  private let replica: Replica
  /// What was wanted over an earlier link is not known any more.
  private let isResumed: Bool
  /// Those in which something is wanted. That will move their dates, so their own entries, which
  /// follow their contents, are wanted too.
  private var changedFolders: Set<IndexKey> = []
  private var judged = 0

  init(with replica: Replica, isResumed: Bool) {
    self.replica = replica
    self.isResumed = isResumed
  }

  mutating func verdicts(on list: EntryList) throws -> [Verdict] {
    judged += list.items.count
    guard judged <= ContentEntry.mostInTransfer else {
      throw FormatError("it lists more entries than a folder may have")
    }
    return try list.items.map { item in
      let key = IndexKey(item.path.names[...], isFolder: item.isFolder)
      let known = try replica.index.entry(for: key)
      let verdict =
        try item.isFolder ? verdict(onFolder: item, key, known) : verdict(onFile: item, known)
      if verdict != .unchanged {
        changedFolders.insert(IndexKey(item.path.names.dropLast(), isFolder: true))
      }
      return verdict
    }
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

  private func verdict(onFile item: EntryList.Item, _ known: IndexEntry?) throws -> Verdict {
    guard let known, let (place, wanted) = try replica.parent(of: item.path),
      let status = try replica.find(
        known.content, as: known.variant.name(for: wanted, isFolder: false), in: place.folder,
        trustingDates: !place.isInDoubt)
    else { return .wanted }
    guard !known.content.isSymlink else { return item.isVersion(of: known) ? .unchanged : .wanted }
    // If only its date has moved here, a touch records that, and spares the next update the reading.
    return item.isVersion(of: known) && status.modified == known.content.modified
      ? .unchanged : .wantedUnless(size: status.size, checksum: known.content.checksum)
  }
}

extension EntryList.Item {
  fileprivate func isVersion(of known: IndexEntry?) -> Bool {
    version != nil && version == known?.version
  }
}
