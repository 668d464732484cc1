/// One path component. It is never `.` or `..` and has no slash, so it cannot escape its folder.
///
/// It is bytes, as on disk: `String` would take NFC and NFD twins for one name, and cannot hold a
/// name that is not UTF-8.
package struct FileName: Hashable, Sendable {
  /// Above any file system's limit, so that a receiver can shorten a long name and not refuse it.
  package static let longest = 1024
  package static let separator = UInt8(ascii: "/")

  package let bytes: [UInt8]

  package init?(_ bytes: some Sequence<UInt8>) { self.init(Array(bytes)) }

  package init?(_ bytes: [UInt8]) {
    guard (1...Self.longest).contains(bytes.count),
      bytes.count > 2 || bytes.contains(where: { $0 != .dot }),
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

  /// How strictly a name is sanitised so that a file system accepts it. The raw values are stored.
  package enum Spelling: UInt8, CaseIterable, Comparable, Sendable {
    case exact
    /// What FAT, NTFS, SMB and eCryptfs take.
    case portable
    case ascii
    /// Letters, digits and an extension behind an underscore, for a disk that vetoes whole names.
    case plain
    /// The same without the dot, for a disk that vetoes extensions.
    case bare

    package static func < (left: Self, right: Self) -> Bool { left.rawValue < right.rawValue }

    /// Windows keeps these for devices, with any extension.
    private static let devices = Set(
      ["CON", "PRN", "AUX", "NUL"] + (0...9).flatMap { ["COM\($0)", "LPT\($0)"] })

    fileprivate var byteLimit: Int { self == .exact ? 255 : self < .plain ? 143 : 30 }

    fileprivate func allows(_ scalar: Unicode.Scalar) -> Bool {
      let isReserved = scalar < " " || "\"*:<>?\\|\u{7F}\u{FFFD}".unicodeScalars.contains(scalar)
      let isPlain = scalar.isASCII && (Character(scalar).isLetter || Character(scalar).isNumber)
      return switch self {
      case .exact: true
      case .portable: !isReserved
      case .ascii: !isReserved && scalar.isASCII
      case .plain: isPlain || scalar == "."
      case .bare: isPlain
      }
    }

    fileprivate func refusesStart(of name: String) -> Bool {
      self >= .plain
        || self != .exact
          && (name.utf8.first == UInt8(ascii: " ")
            || Self.devices.contains(name.prefix { $0 != "." }.uppercased()))
    }

    fileprivate func refusesEnd(of name: String) -> Bool {
      self != .exact && [".", " "].contains(name.unicodeScalars.last)
    }
  }

  /// The name of the `copy`th file or folder with this name, such as `report (2).pdf`.
  ///
  /// Where it has to be shortened, it is cut between characters and keeps its extension.
  package func variant(copy: Int, spelling: Spelling, isFolder: Bool) -> FileName {
    if copy == 1, spelling == .exact, bytes.count <= spelling.byteLimit { return self }
    var name = String(text.unicodeScalars.map { spelling.allows($0) ? Character($0) : "_" })
    if spelling.refusesStart(of: name) { name = "_" + name }
    if spelling.refusesEnd(of: name) { name += "_" }
    let stem = isFolder ? name[...] : Self.stem(of: name)
    let ending = (copy == 1 ? "" : " (\(copy))") + name[stem.endIndex...]
    let kept = stem.cut(toByteCount: spelling.byteLimit - ending.utf8.count)
    // If even the first character is too long, the extension alone would name a hidden file.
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
