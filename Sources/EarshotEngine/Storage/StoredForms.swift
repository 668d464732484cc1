import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotStore

// How shared values are written in the data folder. Released versions wrote exactly these bytes.

extension AcceptPolicy: Storable {}
extension Transfer.Kind: Storable {}

extension Failure: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    try self.init(reader.read(), reader.read())
  }

  package func store(in writer: inout BinaryWriter) { writer.write(code, detail) }
}

extension DiscoveryInfo: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    let pairs = try reader.readList { reader throws(FormatError) in
      (try reader.read(String.self), try reader.read(String.self))
    }
    do { try self.init(Dictionary(pairs) { $1 }) } catch { throw FormatError(error.detail) }
  }

  package func store(in writer: inout BinaryWriter) {
    writer.writeList(pairs.sorted(by: <)) { $0.write($1.key, $1.value) }
  }
}

extension TransferSummary: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      name: reader.read(), kind: reader.readStored(), size: reader.readOptionalCount(),
      files: Int(reader.readCount()))
    skipped = try reader.readStored()
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(name, Stored(kind), size, Int64(files), Stored(skipped))
  }
}

extension TransferSummary.Details: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    self.init()
    holeBytes = try reader.readCount()
    update = try reader.read(Stored<UpdateReport>?.self)?.value
    symlinks = try reader.read(Stored<SkippedList>?.self)?.value
    folders = Int(try reader.readCount())
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(holeBytes, update.map(Stored.init), symlinks.map(Stored.init), Int64(folders))
  }
}

extension UpdateReport: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    self.init(unchanged: try reader.readStored())
    (replaced, conflicts) = try (Int(reader.readCount()), Int(reader.readCount()))
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(Stored(unchanged), Int64(replaced), Int64(conflicts))
  }
}

extension UnchangedEntries: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      entries: Int(reader.readCount()), files: Int(reader.readCount()), bytes: reader.readCount())
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(Int64(entries), Int64(files), bytes)
  }
}

extension NameVariant: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    let copy = try reader.read(UInt32.self)
    guard let spelling = FileName.Spelling(rawValue: try reader.read()) else {
      throw FormatError("a name's spelling is of no known kind")
    }
    self.init(copy: Int(copy), spelling: spelling)
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(UInt32(copy), spelling.rawValue)
  }
}

extension SkippedList: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    self.init(
      try reader.readList { reader throws(FormatError) in
        try Transfer.Skipped(path: reader.read(), reason: reader.read())
      })
  }

  package func store(in writer: inout BinaryWriter) {
    writer.writeList(items) { $0.write($1.path, $1.reason) }
  }
}

extension SharedTransferState: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    self.init(pause: PauseSwitch(flips: try reader.readCount(upTo: .max)))
    switch try reader.read(UInt8?.self) {
    case nil: break
    case 0: outcome = .completed(try reader.read())
    case 1: outcome = .cancelled
    case 2: outcome = .failed(try reader.readStored())
    default: throw FormatError("a transfer's outcome is of no known kind")
    }
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(pause.flips, outcome != nil)
    switch outcome {
    case nil: break
    case .completed(let digest): writer.write(UInt8(0), digest)
    case .cancelled: writer.write(UInt8(1))
    case .failed(let failure): writer.write(UInt8(2), Stored(failure))
    }
  }
}

extension ContentPosition: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      entries: Int(reader.readCount()), files: Int(reader.readCount()), offset: reader.readCount(),
      bytes: reader.readCount())
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(Int64(entries), Int64(files), offset, bytes)
  }
}

extension ContentEntry: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      path: reader.read(), kind: reader.read(), permissions: reader.read(),
      modified: reader.read())
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(path, kind, permissions, modified)
  }
}
