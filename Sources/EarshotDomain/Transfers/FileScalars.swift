import EarshotEncoding
import EarshotFiles

// Like integers and text, these have one binary form, on the wire and in the database alike.

extension FileName: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    guard let name = Self(try reader.read([UInt8].self)) else {
      throw FormatError("a file name is empty, too long, or leads out of its folder")
    }
    self = name
  }

  package func write(to writer: inout BinaryWriter) { writer.write(bytes) }
}

extension RelativePath: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    guard let path = Self(joined: try reader.read([UInt8].self)) else {
      throw FormatError("a path is too deep, or leads out of its folder")
    }
    self = path
  }

  package func write(to writer: inout BinaryWriter) { writer.write(joined) }
}

/// A path that is UTF-8 has the form of a `String`, as which 0.2.0 stored it.
extension FilePath: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    self.init(bytes: try reader.read([UInt8].self))
  }

  package func write(to writer: inout BinaryWriter) { writer.write(bytes) }
}

extension FileTime: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(seconds: reader.read(), nanoseconds: reader.read())
  }

  package func write(to writer: inout BinaryWriter) { writer.write(seconds, nanoseconds) }
}

extension SHA256Digest: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    self.init(Array(try reader.take(32)))
  }

  package func write(to writer: inout BinaryWriter) { writer.bytes += bytes }
}

extension Checksum: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(high: reader.read(), low: reader.read())
  }

  package func write(to writer: inout BinaryWriter) { writer.write(high, low) }
}

extension BinaryReader {
  package mutating func readVersion() throws(FormatError) -> VersionTag? {
    VersionTag(rawValue: try read())
  }
}

extension BinaryWriter {
  package mutating func write(version: VersionTag?) { write(version?.rawValue ?? 0) }
}

/// That of a file or folder is also that of a `Transfer.Kind`.
extension EntryKind: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    switch try reader.read(String.self) {
    case "file": self = .file
    case "folder": self = .folder
    case "symlink":
      guard let target = SymlinkTarget(try reader.read()) else {
        throw FormatError("a symlink leads out of its folder")
      }
      self = .symlink(target)
    default: throw FormatError("an entry is of no known kind")
    }
  }

  package func write(to writer: inout BinaryWriter) {
    switch self {
    case .file: writer.write("file")
    case .folder: writer.write("folder")
    case .symlink(let target): writer.write("symlink", target.bytes)
    }
  }
}
