import EarshotEncoding
import EarshotFiles
import EarshotModels

/// Counts what a sender delivers, and holds it to its offer and to the order of frames.
package struct ContentValidator: Sendable {
  package private(set) var position: ContentPosition
  /// Nil until the first `ContentAmendment`, and then all that has been left out so far. Amended
  /// content may have any size, and fewer files than were offered.
  package private(set) var skipped: SkippedList?
  /// What an update has passed over so far.
  package private(set) var unchanged: UnchangedEntries
  private let summary: TransferSummary
  private var isInFile = false

  package init(
    of summary: TransferSummary, resumingAt position: ContentPosition, skipped: SkippedList? = nil,
    unchanged: UnchangedEntries = .init()
  ) {
    self.unchanged = unchanged
    self.summary = summary
    self.position = position
    self.skipped = skipped
  }

  /// These two count what is unchanged with what has arrived.
  package var bytes: Int64 { position.bytes + unchanged.bytes }
  private var files: Int { position.files + unchanged.files }

  /// The offer, as far as it has come true.
  package var received: TransferSummary {
    var received = summary
    (received.size, received.files, received.skipped) = (bytes, files, skipped ?? summary.skipped)
    if summary.isUpdate { received.details.update = UpdateReport(unchanged: unchanged) }
    return received
  }

  package mutating func amend(_ amendment: ContentAmendment) throws(FormatError) {
    skipped = skipped ?? summary.skipped
    switch amendment {
    case .resized: break
    case .discarded: rewindFile()
    case .skipped(let item):
      guard summary.kind == .folder, position.entries < ContentEntry.mostInTransfer else {
        throw FormatError("an entry that was never offered is left out")
      }
      rewindFile()
      position.skipEntry()
      skipped?.add(item)
    }
  }

  /// Forgets what has come of the present file.
  package mutating func rewindFile() {
    isInFile = false
    position.rewindEntry()
  }

  package mutating func begin(_ entry: ContentEntry) throws(FormatError) {
    guard !isInFile, entry.kind == .file || position.offset == 0 else {
      throw FormatError("a file was left unfinished")
    }
    try checkPlace(of: entry)
    guard position.entries < ContentEntry.mostInTransfer,
      entry.kind != .file || files < summary.files
    else { throw FormatError("there are more entries than were offered") }
    if entry.kind == .file { isInFile = true } else { position.finishEntry(entry.kind) }
  }

  package func checkPlace(of entry: ContentEntry) throws(FormatError) {
    let isTop = entry.path.names.isEmpty
    guard isTop ? entry.kind == EntryKind(summary.kind) : summary.kind == .folder else {
      throw FormatError("an entry does not belong in a \(summary.kind.rawValue)")
    }
    guard entry.kind.target?.staysInside(from: entry.path) != false else {
      throw FormatError("a symlink leads out of its folder")
    }
  }

  package mutating func pass(_ run: UnchangedEntries) throws(FormatError) {
    guard summary.isUpdate, !isInFile, position.offset == 0 else {
      throw FormatError("entries are passed over where none may be")
    }
    guard position.entries + run.entries <= ContentEntry.mostInTransfer,
      files + run.files <= summary.files, bytes + run.bytes <= BinaryReader.largestCount
    else { throw FormatError("there are more entries than were offered") }
    position.entries += run.entries
    unchanged.add(run)
  }

  package mutating func add(bytes count: Int) throws(FormatError) {
    guard isInFile else { throw FormatError("data belongs to no file") }
    let limit = (skipped == nil ? summary.size : nil) ?? BinaryReader.largestCount
    guard bytes + Int64(count) <= limit else {
      throw FormatError("there are more bytes than were offered")
    }
    position.advance(by: count)
  }

  package mutating func endFile() throws(FormatError) {
    guard isInFile else { throw FormatError("a digest belongs to no file") }
    isInFile = false
    position.finishEntry(.file)
  }

  package func checkWhole() throws(FormatError) {
    let hasAllFiles = files == summary.files || skipped != nil && summary.kind == .folder
    let hasAllBytes = skipped != nil || bytes == summary.size ?? bytes
    guard !isInFile, position.offset == 0, hasAllFiles, hasAllBytes else {
      throw FormatError("it ended before all that was offered")
    }
  }
}
