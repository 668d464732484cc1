import EarshotModels

/// Largest first. A unit may be given by any prefix of its plural, so `m` alone is a minute.
private let units: [(name: String, seconds: Int)] = [
  ("year", 365 * 86_400), ("week", 7 * 86_400), ("day", 86_400),
  ("hour", 3600), ("minute", 60), ("second", 1),
]

/// Short forms that are not a prefix of a plural, each with its `name` in `units`.
private let abbreviations = ["hr": "hour", "hrs": "hour", "mins": "minute", "secs": "second"]

extension String {
  /// Reads how long a guest link lasts. A bare number is seconds.
  func asLifetime() throws(UsageError) -> Duration {
    guard let seconds = Double(trimmed) ?? asSeconds, Limits.guestLinkSeconds.contains(seconds)
    else { throw UsageError("Give a time from 1s to 7d, such as 10m or 2h, not \(quoted).") }
    return .seconds(seconds)
  }

  /// Reads how long history is kept. Nil for no end.
  func asKeepSeconds() throws(UsageError) -> Int? {
    guard !["forever", "off", "all"].contains(trimmed.lowercased()) else { return nil }
    // A capital M could mean months, and a time that is too short deletes.
    guard !split(whereSeparator: { !$0.isLetter }).contains("M"),
      let seconds = asSeconds.flatMap({ Int(exactly: $0.rounded()) }),
      Limits.keepSeconds.contains(seconds)
    else {
      throw UsageError(
        "Give a time from 1s to 10y, such as 90m, 12h or 30d, or forever; not \(quoted).")
    }
    return seconds
  }

  /// Reads times such as `90s`, `1.5h`, `1h30m` and `2 days`. Each number needs its unit, since `1h30`
  /// could mean minutes or seconds.
  private var asSeconds: Double? {
    var rest = lowercased()[...]
    var total = 0.0
    while !rest.trimmed.isEmpty {
      let digits = rest.prefix { !$0.isLetter }
      let word = rest.dropFirst(digits.count).prefix(while: \.isLetter)
      let spelled = abbreviations[String(word)] ?? String(word)
      guard let number = Double(digits.trimmed), number >= 0, !word.isEmpty,
        let unit = units.first(where: { "\($0.name)s".hasPrefix(spelled) })
      else { return nil }
      total += number * Double(unit.seconds)
      rest = rest.dropFirst(digits.count + word.count)
    }
    return total
  }
}

extension Int {
  /// A number of seconds, in the largest unit that leaves no rest.
  var asKeepTime: String {
    let unit = units.first(where: { isMultiple(of: $0.seconds) }) ?? units[units.count - 1]
    return (self / unit.seconds).counting(unit.name)
  }
}
