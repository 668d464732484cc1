import EarshotModels

/// Counts what a sender delivers, and holds it to its offer and to the order of frames.
package struct ContentTally: Sendable {
  package private(set) var position: ContentPosition
  private let summary: TransferSummary
  private var isInFile = false

  package init(of summary: TransferSummary, resumingAt position: ContentPosition) {
    self.summary = summary
    self.position = position
  }

  package mutating func begin(_ entry: ContentEntry) throws(WireError) {
    guard !isInFile, entry.kind == .file || position.offset == 0 else {
      throw WireError("a file was left unfinished")
    }
    let isTop = entry.path.names.isEmpty
    guard isTop ? entry.kind == summary.kind : summary.kind == .folder else {
      throw WireError("an entry does not belong in a \(summary.kind.rawValue)")
    }
    guard position.entries < ContentEntry.mostInTransfer,
      entry.kind == .folder || position.files < summary.files
    else { throw WireError("there are more entries than were offered") }
    if entry.kind == .file { isInFile = true } else { position.finishEntry(.folder) }
  }

  package mutating func add(bytes count: Int) throws(WireError) {
    guard isInFile else { throw WireError("data belongs to no file") }
    guard position.bytes + Int64(count) <= summary.size ?? .max else {
      throw WireError("there are more bytes than were offered")
    }
    position.advance(by: count)
  }

  package mutating func endFile() throws(WireError) {
    guard isInFile else { throw WireError("a digest belongs to no file") }
    isInFile = false
    position.finishEntry(.file)
  }

  package func checkWhole() throws(WireError) {
    guard !isInFile, position.files == summary.files,
      position.bytes == summary.size ?? position.bytes
    else { throw WireError("it ended before all that was offered") }
  }
}
