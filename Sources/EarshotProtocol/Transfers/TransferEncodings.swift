import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels

// The wire forms of the values that a transfer's frames hold.

extension TransferSummary: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      name: reader.read(), kind: reader.read(), size: reader.readOptionalCount(),
      files: Int(reader.readCount(upTo: Int64(Limits.folderEntries))), skipped: reader.read())
    guard kind == .folder ? size != nil : files == 1 else {
      throw FormatError("an offer is neither one file nor a folder of known size")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(name, kind, size, Int64(files), skipped)
  }
}

/// A record. The list of symlinks stays with the sender.
extension TransferSummary.Details: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    var record = try reader.readRecord()
    self.init()
    (holeBytes, update) = try (record.readCount(), record.read())
  }

  package func write(to writer: inout BinaryWriter) { writer.writeRecord(holeBytes, update) }
}

extension UpdateReport: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    self.init(unchanged: try reader.read())
    replaced = Int(try reader.readCount(upTo: ContentEntry.mostInTransfer))
    conflicts = Int(try reader.readCount(upTo: ContentEntry.mostInTransfer))
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(unchanged, Int64(replaced), Int64(conflicts))
  }
}

extension SkippedList: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    self.init(
      try reader.readList { reader throws(FormatError) in
        try Transfer.Skipped(path: reader.read(), reason: reader.read())
      })
  }

  package func write(to writer: inout BinaryWriter) {
    writer.writeList(items) { $0.write($1.path, $1.reason) }
  }
}

extension SharedTransferState: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(pause: reader.read(), outcome: reader.read())
  }

  package func write(to writer: inout BinaryWriter) { writer.write(pause, outcome) }
}

extension PauseSwitch: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    self.init(flips: try reader.readCount(upTo: .max))
  }

  package func write(to writer: inout BinaryWriter) { writer.write(flips) }
}

extension TransferOutcome: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    switch try reader.read(UInt8.self) {
    case 0: self = .completed(try reader.read())
    case 1: self = .cancelled
    case 2: self = .failed(try reader.read())
    default: throw FormatError("a transfer's outcome is of no known kind")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    switch self {
    case .completed(let digest): writer.write(UInt8(0), digest)
    case .cancelled: writer.write(UInt8(1))
    case .failed(let failure): writer.write(UInt8(2), failure)
    }
  }
}
