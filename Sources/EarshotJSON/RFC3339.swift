import EarshotModels
import FoundationEssentials
import Glibc

/// Times as text. Foundation's format style cuts fractions off instead of rounding them, so a
/// time of whole milliseconds would not come back as it was, and it reads 12:00:80 as 12:01:20.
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
    var rest = Array(text.uppercased().utf8)[...]
    guard let fields = take("####-##-##T##:##:##", from: &rest),
      let milliseconds = takeFraction(from: &rest), let offset = offset(rest)
    else { return nil }
    var parts = tm()
    (parts.tm_year, parts.tm_mon, parts.tm_mday) = (fields[0] - 1900, fields[1] - 1, fields[2])
    (parts.tm_hour, parts.tm_min) = (fields[3], fields[4])
    let minute = timegm(&parts)
    // timegm moves a field that is out of range into the next. Second 60 is a leap second.
    let checked = [parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min]
    guard checked.elementsEqual(fields[1...4]), fields[5] <= 60 else { return nil }
    return Date(milliseconds: (Int64(minute) + Int64(fields[5] - offset)) * 1000 + milliseconds)
  }

  /// The numbers in a text that starts like `pattern`, where `#` stands for a digit.
  private static func take(_ pattern: String, from rest: inout ArraySlice<UInt8>) -> [Int32]? {
    var numbers: [Int32] = [0]
    for wanted in pattern.utf8 {
      guard let byte = rest.popFirst() else { return nil }
      if wanted == UInt8(ascii: "#") {
        guard let digit = digit(byte) else { return nil }
        numbers[numbers.count - 1] = numbers[numbers.count - 1] * 10 + digit
      } else {
        guard byte == wanted else { return nil }
        numbers.append(0)
      }
    }
    return numbers
  }

  /// In milliseconds, rounded.
  private static func takeFraction(from rest: inout ArraySlice<UInt8>) -> Int64? {
    guard rest.first == UInt8(ascii: ".") else { return 0 }
    let digits = rest.dropFirst().prefix { digit($0) != nil }
    rest = rest[digits.endIndex...]
    let padded = String(decoding: (digits + "000".utf8).prefix(4), as: UTF8.self)
    return digits.isEmpty ? nil : Int64(padded).map { ($0 + 5) / 10 }
  }

  /// In seconds east of UTC.
  private static func offset(_ text: ArraySlice<UInt8>) -> Int32? {
    if text.elementsEqual("Z".utf8) { return 0 }
    var rest = text
    guard let sign = rest.popFirst(), "+-".utf8.contains(sign),
      let fields = take("##:##", from: &rest), rest.isEmpty, fields[0] < 24, fields[1] < 60
    else { return nil }
    return (fields[0] * 3600 + fields[1] * 60) * (sign == UInt8(ascii: "-") ? -1 : 1)
  }

  private static func digit(_ byte: UInt8) -> Int32? {
    (0x30...0x39).contains(byte) ? Int32(byte - 0x30) : nil
  }
}
