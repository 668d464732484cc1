import EarshotModels
import FoundationEssentials
import Glibc

/// Times as text. Foundation's format style cuts fractions off instead of rounding them, so a
/// time of whole milliseconds would not come back as it was.
enum RFC3339 {
  /// Nil outside the years 1970 to 9999.
  static func text(of date: Date) -> String? {
    guard (0...253_402_300_799.999).contains(date.timeIntervalSince1970) else { return nil }
    let (seconds, milliseconds) = date.milliseconds.quotientAndRemainder(dividingBy: 1000)
    var time = time_t(seconds)
    var parts = tm()
    gmtime_r(&time, &parts)
    var text = Array("0000-00-00T00:00:00.000Z".utf8)
    func write(_ number: Int32, endingAt last: Int) {
      var (rest, index) = (number, last)
      while rest > 0 {
        text[index] += UInt8(rest % 10)
        (rest, index) = (rest / 10, index - 1)
      }
    }
    write(parts.tm_year + 1900, endingAt: 3)
    write(parts.tm_mon + 1, endingAt: 6)
    write(parts.tm_mday, endingAt: 9)
    write(parts.tm_hour, endingAt: 12)
    write(parts.tm_min, endingAt: 15)
    write(parts.tm_sec, endingAt: 18)
    write(Int32(milliseconds), endingAt: 22)
    return String(decoding: text, as: UTF8.self)
  }

  /// Takes any offset from UTC, and any number of fractional digits.
  static func date(from text: String) -> Date? {
    let text = text.uppercased()
    let style = Date.ISO8601FormatStyle(includingFractionalSeconds: text.contains("."))
    guard
      let (end, date) = try? style.consuming(
        text, startingAt: text.startIndex, in: text.startIndex..<text.endIndex),
      end == text.endIndex
    else { return nil }
    return Date(milliseconds: date.milliseconds)
  }
}
