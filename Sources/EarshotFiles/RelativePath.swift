/// A path relative to the root of a transfer. The root itself has no components.
package struct RelativePath: Hashable, Sendable {
  /// The greatest depth. A `TreeWalk` holds descriptors for each level.
  package static let deepest = 256
  /// How many names the paths of a list may hold in all, if it is kept in memory. Each name is an
  /// allocation, so deep paths take many times the bytes that they came in.
  package static let namesPerList = 250_000
  package static let top = RelativePath([])

  package var names: [FileName]

  package init(_ names: [FileName]) { self.names = names }
  package init(_ names: ArraySlice<FileName>) { self.names = Array(names) }

  /// Nil unless `bytes` are valid names with one slash between each two.
  package init?(joined bytes: [UInt8]) {
    let parts = bytes.split(
      separator: FileName.separator, maxSplits: Self.deepest, omittingEmptySubsequences: false)
    names = parts.compactMap { FileName($0) }
    guard bytes.isEmpty || (names.count == parts.count && names.count <= Self.deepest) else {
      return nil
    }
  }

  package var joined: [UInt8] {
    var bytes: [UInt8] = []
    bytes.reserveCapacity(names.reduce(0) { $0 + $1.bytes.count + 1 })
    for name in names {
      if !bytes.isEmpty { bytes.append(FileName.separator) }
      bytes += name.bytes
    }
    return bytes
  }

  package var text: String { String(decoding: joined, as: UTF8.self) }
}

extension [FileName] {
  /// How many names at the start are the same in both.
  package func sharedPrefixLength(with other: ArraySlice<FileName>) -> Int {
    zip(indices, other).first { self[$0] != $1 }?.0 ?? Swift.min(count, other.count)
  }
}
