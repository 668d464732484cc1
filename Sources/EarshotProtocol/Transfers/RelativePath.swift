/// The way from the top of a transfer to something in it. The top itself has no names.
package struct RelativePath: Hashable, WireValue {
  /// A walk holds a descriptor for each level.
  package static let deepest = 256
  package static let top = RelativePath([])

  package var names: [FileName]

  package init(_ names: some Sequence<FileName>) { self.names = Array(names) }

  /// Nil unless `bytes` are valid names with one slash between each two.
  package init?(joined bytes: some Collection<UInt8>) {
    let parts = bytes.split(
      separator: FileName.separator, maxSplits: Self.deepest, omittingEmptySubsequences: false)
    names = parts.compactMap { FileName($0) }
    guard bytes.isEmpty || (names.count == parts.count && names.count <= Self.deepest) else {
      return nil
    }
  }

  package var joined: [UInt8] {
    var bytes: [UInt8] = []
    for name in names {
      if !bytes.isEmpty { bytes.append(FileName.separator) }
      bytes += name.bytes
    }
    return bytes
  }

  package var text: String { String(decoding: joined, as: UTF8.self) }

  package init(from reader: inout WireReader) throws(WireError) {
    guard let path = Self(joined: try reader.read([UInt8].self)) else {
      throw WireError("a path is too deep, or leads out of its folder")
    }
    self = path
  }

  package func write(to writer: inout WireWriter) { writer.write(joined) }
}
