/// One step of a path, which cannot lead anywhere but into the folder that holds it.
///
/// It is bytes, as on disk: `String` would take NFC and NFD twins for one name, and cannot hold a
/// name that is not UTF-8.
package struct FileName: Hashable, WireValue {
  /// More than any disk takes, so that a receiver can shorten a name where it might refuse one.
  package static let longest = 1024
  package static let separator = UInt8(ascii: "/")

  package let bytes: [UInt8]

  package init?(_ bytes: some Sequence<UInt8>) {
    let bytes = Array(bytes)
    guard (1...Self.longest).contains(bytes.count), bytes != [.dot], bytes != [.dot, .dot],
      !bytes.contains(where: { $0 == 0 || $0 == Self.separator })
    else { return nil }
    self.bytes = bytes
  }

  /// The nearest valid name to `text`.
  package init(fitting text: String) {
    let bytes = text.cut(toByteCount: Self.longest).utf8
    self = Self(bytes.map { $0 == 0 || $0 == Self.separator ? .underscore : $0 }) ?? Self.blank
  }

  private init(checked bytes: [UInt8]) { self.bytes = bytes }

  private static let blank = FileName(checked: [.underscore])

  /// With U+FFFD for what is not UTF-8.
  package var text: String { String(decoding: bytes, as: UTF8.self) }

  /// How much of a name is given up so that a disk takes it.
  package enum Spelling: CaseIterable, Sendable {
    case exact
    /// What FAT, NTFS, SMB and eCryptfs take.
    case portable
    case ascii

    fileprivate var byteLimit: Int { self == .exact ? 255 : 143 }

    fileprivate func allows(_ scalar: Unicode.Scalar) -> Bool {
      guard self != .exact else { return true }
      let isReserved = scalar < " " || "\"*:<>?\\|\u{FFFD}".unicodeScalars.contains(scalar)
      return !isReserved && (self == .portable || scalar.isASCII)
    }

    fileprivate func refusesEnd(of name: String) -> Bool {
      self != .exact && [".", " "].contains(name.unicodeScalars.last)
    }
  }

  /// The name for the `copy`th thing that wants it, such as `report (2).pdf`.
  ///
  /// Where it has to be shortened, it is cut between characters and keeps its extension.
  package func variant(copy: Int, spelling: Spelling, isFolder: Bool) -> FileName {
    if copy == 1, spelling == .exact, bytes.count <= spelling.byteLimit { return self }
    var name = String(text.unicodeScalars.map { spelling.allows($0) ? Character($0) : "_" })
    if spelling.refusesEnd(of: name) { name += "_" }
    let stem = isFolder ? name[...] : Self.stem(of: name)
    let ending = (copy == 1 ? "" : " (\(copy))") + name[stem.endIndex...]
    let kept = stem.cut(toByteCount: spelling.byteLimit - ending.utf8.count)
    // One character can be too long to keep, and its extension alone would be a hidden file.
    var fitted = (kept.isEmpty ? "_" : kept) + ending
    if spelling.refusesEnd(of: fitted) { fitted = String(fitted.unicodeScalars.dropLast()) + "_" }
    return FileName(fitting: fitted)
  }

  private static func stem(of name: String) -> Substring {
    guard let dot = name.lastIndex(of: "."), dot != name.startIndex, name[dot...].utf8.count <= 16
    else { return name[...] }
    let stem = name[..<dot]
    return stem.count > 4 && stem.hasSuffix(".tar") ? stem.dropLast(4) : stem
  }

  package init(from reader: inout WireReader) throws(WireError) {
    guard let name = Self(try reader.read([UInt8].self)) else {
      throw WireError("a file name is empty, too long, or leads out of its folder")
    }
    self = name
  }

  package func write(to writer: inout WireWriter) { writer.write(bytes) }
}

extension UInt8 {
  fileprivate static let dot = UInt8(ascii: ".")
  fileprivate static let underscore = UInt8(ascii: "_")
}

extension StringProtocol {
  fileprivate func cut(toByteCount limit: Int) -> String {
    var room = limit
    return String(
      prefix { character in
        room -= character.utf8.count
        return room >= 0
      })
  }
}
