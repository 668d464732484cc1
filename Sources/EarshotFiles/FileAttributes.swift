import EarshotModels

/// What an upload says of a file beside its name and content, in headers of the request or of a
/// form's part. Permissions and dates are as `stat -c %a` and `stat -c %.9Y` print them.
package struct FileAttributes: Hashable, Sendable {
  package static let permissionsHeader = "Earshot-Permissions"
  package static let modifiedHeader = "Earshot-Modified"
  package static let holesHeader = "Earshot-Holes"
  /// Makes a form's part a symlink. Its value is the target, percent-encoded.
  package static let symlinkHeader = "Earshot-Symlink"

  /// Nil leaves them to the receiver's umask.
  package var permissions: UInt16?
  /// Nil leaves the time of arrival.
  package var modified: FileTime?
  /// About how many of a sparse file's bytes are holes. Unless it is 0, blocks of zeros become holes.
  package var holeBytes: Int64 = 0

  package init(permissions: UInt16? = nil, modified: FileTime? = nil) {
    self.permissions = permissions
    self.modified = modified
  }

  package init(_ status: FileStatus) {
    self.init(permissions: status.permissions, modified: status.modified)
    holeBytes = status.holeBytes
  }

  /// `header` gives the value of the header of that name, if there is one.
  package init(reading header: (String) -> String?) throws(Failure) {
    func value<Value>(_ name: String, expected: String, _ parse: (String) -> Value?)
      throws(Failure) -> Value?
    {
      guard let text = header(name)?.trimmed else { return nil }
      guard let value = parse(text) else {
        throw .invalid("invalid_header", "\(name) cannot be \(text.quoted). Give \(expected).")
      }
      return value
    }
    permissions = try value(Self.permissionsHeader, expected: "an octal mode, such as 644") {
      UInt16($0, radix: 8).flatMap { $0 <= 0o7777 ? $0 & 0o777 : nil }
    }
    modified = try value(
      Self.modifiedHeader, expected: "seconds since 1970, such as 1700000000.25",
      FileTime.init(decimal:))
    holeBytes =
      try value(Self.holesHeader, expected: "a number of bytes, such as 4096") {
        Int64($0).flatMap { (0...1 << 60).contains($0) ? $0 : nil }
      } ?? 0
  }

  package var headers: [(name: String, value: String)] {
    [
      permissions.map { (Self.permissionsHeader, String($0, radix: 8)) },
      modified.map { (Self.modifiedHeader, $0.decimal) },
      holeBytes > 0 ? (Self.holesHeader, String(holeBytes)) : nil,
    ].compactMap(\.self)
  }
}

extension FileTime {
  private static let nanosecondsPerSecond: UInt32 = 1_000_000_000

  /// Seconds with up to 18 digits, and up to nine more after a point.
  fileprivate init?(decimal text: String) {
    let isNegative = text.hasPrefix("-")
    let parts = text.dropFirst(isNegative ? 1 : 0)
      .split(separator: ".", maxSplits: 1, omittingEmptySubsequences: false)
    let fraction = parts.dropFirst().joined()
    guard parts[0].count <= 18, fraction.count <= 9, parts.joined().allSatisfy(\.isNumber),
      let whole = Int64(parts[0]),
      let nanoseconds = UInt32(fraction + String(repeating: "0", count: 9 - fraction.count))
    else { return nil }
    let magnitude = FileTime(seconds: whole, nanoseconds: nanoseconds)
    self = isNegative ? magnitude.negated : magnitude
  }

  fileprivate var decimal: String {
    let magnitude = seconds < 0 ? negated : self
    let fraction = String(Self.nanosecondsPerSecond + magnitude.nanoseconds).dropFirst()
    return "\(seconds < 0 ? "-" : "")\(magnitude.seconds).\(fraction)"
  }

  /// `nanoseconds` always count forwards, so -1.25 s is -2 s and 750 ms.
  private var negated: FileTime {
    nanoseconds == 0
      ? FileTime(seconds: 0 &- seconds, nanoseconds: 0)
      : FileTime(seconds: -1 - seconds, nanoseconds: Self.nanosecondsPerSecond - nanoseconds)
  }
}
