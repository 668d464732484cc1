import EarshotModels

/// What a transfer holds, as far as people are shown it.
package struct TransferSummary: WireValue, Equatable {
  package var name: FileName
  package var kind: Transfer.Kind
  /// Nil while a chunked upload still arrives.
  package var size: Int64?
  package var files: Int
  package var skipped: SkippedList

  package init(
    name: FileName, kind: Transfer.Kind, size: Int64?, files: Int, skipped: SkippedList = .init()
  ) {
    self.name = name
    self.kind = kind
    self.size = size
    self.files = files
    self.skipped = skipped
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      name: reader.read(), kind: reader.read(), size: reader.readOptionalCount(),
      files: Int(reader.readCount(upTo: Int64(Limits.folderEntries))), skipped: reader.read())
    guard kind == .folder ? size != nil : files == 1 else {
      throw WireError("an offer is neither one file nor a folder of known size")
    }
  }

  package func write(to writer: inout WireWriter) {
    writer.write(name, kind, size, Int64(files), skipped)
  }
}

/// The entries of a folder that were left out. It names the first, and says if there are more.
package struct SkippedList: WireValue, Equatable {
  package enum Reason: String, Sendable {
    case symlink, special, unreadable
    case tooDeep = "too_deep"
    case dataFolder = "data_folder"
  }

  private static let byteLimit = 64 * 1024
  private static let bytesPerItem = 48
  private static let more = Transfer.Skipped(path: ".", reason: "more")

  private var named: [Transfer.Skipped] = []
  private var isCut = false
  /// About what the list takes in memory.
  package private(set) var byteCount = 0

  package init() {}

  package var items: [Transfer.Skipped] { isCut ? named + [Self.more] : named }

  /// Symlinks come by the thousand, and must leave room to name a file that could not be read.
  package mutating func add(_ path: RelativePath, because reason: Reason) {
    let isRoutine = reason == .symlink || reason == .special
    add(
      Transfer.Skipped(path: path.text, reason: reason.rawValue),
      within: isRoutine ? Self.byteLimit / 4 * 3 : Self.byteLimit)
  }

  private mutating func add(_ item: Transfer.Skipped, within limit: Int = byteLimit) {
    let cost = Self.bytesPerItem + item.path.utf8.count + item.reason.utf8.count
    if item != Self.more, byteCount + cost <= limit {
      named.append(item)
      byteCount += cost
    } else {
      isCut = true
    }
  }

  package init(from reader: inout WireReader) throws(WireError) {
    for _ in 0..<(try reader.read(UInt32.self)) {
      add(Transfer.Skipped(path: try reader.read(), reason: try reader.read()))
    }
  }

  package func write(to writer: inout WireWriter) {
    writer.write(UInt32(items.count))
    for item in items { writer.write(item.path, item.reason) }
  }
}
