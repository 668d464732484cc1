import EarshotFiles

/// What precedes an entry in a tar archive. It is GNU's format, which takes any name and any size.
package enum TarHeader {
  package static let blockSize = 512
  /// Two empty blocks.
  package static let endOfArchive = [UInt8](repeating: 0, count: 2 * blockSize)

  private static let nameField = 0..<100
  private static let checksumField = 148..<156

  package static func bytes(for entry: ContentEntry, size: Int64) -> [UInt8] {
    let isFolder = entry.kind == .folder
    let name = entry.path.joined + (isFolder ? [FileName.separator] : [])
    let target = entry.kind.target?.bytes ?? []
    return announcement(of: target, type: "K") + announcement(of: name, type: "L")
      + block(
        name: name, type: isFolder ? "5" : target.isEmpty ? "0" : "2",
        permissions: entry.permissions, size: size, modified: entry.modified?.seconds ?? 0,
        target: target)
  }

  /// A name or a symlink's target that is too long for its field goes ahead, as an entry of its own.
  private static func announcement(of text: [UInt8], type: Unicode.Scalar) -> [UInt8] {
    guard text.count > nameField.count else { return [] }
    let length = Int64(text.count + 1)
    return block(name: Array("././@LongLink".utf8), type: type, size: length) + text + [0]
      + padding(after: length)
  }

  package static func padding(after size: Int64) -> [UInt8] {
    [UInt8](repeating: 0, count: Int(-size & Int64(blockSize - 1)))
  }

  private static func block(
    name: [UInt8], type: Unicode.Scalar, permissions: UInt16 = 0, size: Int64, modified: Int64 = 0,
    target: [UInt8] = []
  ) -> [UInt8] {
    var block = [UInt8](repeating: 0, count: blockSize)
    func put(_ bytes: some Collection<UInt8>, at start: Int) {
      block.replaceSubrange(start..<start + bytes.count, with: bytes)
    }
    put(name.prefix(nameField.count), at: nameField.lowerBound)
    put(number(Int64(permissions), width: 8), at: 100)
    put(number(0, width: 8) + number(0, width: 8), at: 108)  // owner and group
    put(number(size, width: 12), at: 124)
    put(number(modified, width: 12), at: 136)
    put([UInt8(ascii: type)], at: 156)
    put(target.prefix(nameField.count), at: 157)
    put("ustar  ".utf8, at: 257)
    // The sum is taken with spaces in its own place.
    put(repeatElement(UInt8(ascii: " "), count: checksumField.count), at: checksumField.lowerBound)
    put(number(block.reduce(0) { $0 + Int64($1) }, width: 7), at: checksumField.lowerBound)
    return block
  }

  /// Octal and a NUL where that fits, and else two's complement with the first bit set.
  private static func number(_ value: Int64, width: Int) -> [UInt8] {
    let digits = String(value, radix: 8).utf8
    if value >= 0, digits.count < width {
      return [UInt8](repeating: UInt8(ascii: "0"), count: width - 1 - digits.count) + digits + [0]
    }
    var bytes = (0..<width).reversed().map { UInt8(truncatingIfNeeded: value >> (8 * $0)) }
    bytes[0] |= 0x80
    return bytes
  }
}
