import EarshotDomain
import EarshotEncoding
import EarshotFiles

// What travels on the link of an update, beside the frames of any other transfer.

/// Most of an update's traffic is these, so each path is written as what it adds to the one before.
extension EntryList: Frame {
  package static let type: UInt8 = 65

  package init(from reader: inout BinaryReader) throws(FormatError) {
    var previous: [FileName] = []
    var newNames = 0
    let count = try reader.readCount(upTo: Int64(Self.mostItems))
    self.init(
      try (0..<count).map { _ throws(FormatError) in
        let (isFolder, shared) = try (reader.read(Bool.self), Int(reader.read(UInt8.self)))
        guard shared <= previous.count,
          let rest = RelativePath(joined: Array(try reader.take(until: 0))),
          shared + rest.names.count <= RelativePath.deepest
        else { throw FormatError("a path is too deep, or leads out of its folder") }
        newNames += rest.names.count
        guard newNames <= RelativePath.namesPerList else { throw FormatError("a list is too long") }
        previous = previous[..<shared] + rest.names
        return Item(
          path: RelativePath(previous), isFolder: isFolder, version: try reader.readVersion())
      })
  }

  package func write(to writer: inout BinaryWriter) {
    var previous: [FileName] = []
    writer.write(Int64(items.count))
    for item in items {
      let shared = UInt8(clamping: previous.sharedPrefixLength(with: item.path.names[...]))
      writer.write(item.isFolder, shared)
      writer.bytes += RelativePath(item.path.names.dropFirst(Int(shared))).joined
      writer.write(UInt8(0))
      writer.write(version: item.version)
      previous = item.path.names
    }
  }
}

/// The receiver's answer to an `EntryList`: a verdict for each item.
package struct ContentVerdicts: Frame, Equatable {
  package static let type: UInt8 = 66

  package var verdicts: [Verdict]

  package init(_ verdicts: [Verdict]) { self.verdicts = verdicts }

  package init(from reader: inout BinaryReader) throws(FormatError) {
    let count = try reader.readCount(upTo: Int64(EntryList.mostItems))
    verdicts = try (0..<count).map { _ throws(FormatError) in
      switch try reader.read(UInt8.self) {
      case 0: .unchanged
      case 1: .wanted
      case 2: try .wantedUnless(size: reader.readCount(), checksum: reader.read())
      default: throw FormatError("a verdict is of no known kind")
      }
    }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(Int64(verdicts.count))
    for verdict in verdicts {
      switch verdict {
      case .unchanged: writer.write(UInt8(0))
      case .wanted: writer.write(UInt8(1))
      case .wantedUnless(let size, let checksum): writer.write(UInt8(2), size, checksum)
      }
    }
  }
}

extension UnchangedEntries: Frame {
  package static let type: UInt8 = 67

  package init(from reader: inout BinaryReader) throws(FormatError) {
    let entries = try reader.readCount(upTo: ContentEntry.mostInTransfer)
    try self.init(
      entries: Int(entries), files: Int(reader.readCount(upTo: entries)), bytes: reader.readCount())
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(Int64(entries), Int64(files), bytes)
  }
}

/// The present date, permissions and tag of a file whose content the receiver holds.
package struct ContentTouch: Frame, Equatable {
  package static let type: UInt8 = 68

  package var entry: ContentEntry

  package init(_ entry: ContentEntry) { self.entry = entry }
  package init(from reader: inout BinaryReader) throws(FormatError) { entry = try reader.read() }
  package func write(to writer: inout BinaryWriter) { writer.write(entry) }
}
