/// Where a symlink in a transfer leads: up through some folders, and from there only down.
///
/// A `..` after a name is refused, since that name may itself be a symlink. So if each link of a
/// folder `staysInside`, so does any chain of them.
package struct SymlinkTarget: Hashable, Sendable {
  /// The most that Linux takes.
  package static let longest = 4095

  package let bytes: [UInt8]
  private let levelsUp: Int

  package init?(_ bytes: [UInt8]) {
    let up = Array("..".utf8)[...]
    let steps = bytes.split(separator: FileName.separator).filter { !$0.elementsEqual(".".utf8) }
    levelsUp = steps.prefix { $0 == up }.count
    guard (1...Self.longest).contains(bytes.count), bytes.first != FileName.separator,
      !bytes.contains(0), !steps.dropFirst(levelsUp).contains(up)
    else { return nil }
    self.bytes = bytes
  }

  /// Nil unless a link at `path` with this target stays inside the folder that `path` starts from.
  package init?(_ bytes: [UInt8], from path: RelativePath) {
    self.init(bytes)
    guard staysInside(from: path) else { return nil }
  }

  package func staysInside(from path: RelativePath) -> Bool { levelsUp < path.names.count }
}
