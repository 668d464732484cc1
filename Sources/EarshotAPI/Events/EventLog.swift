import EarshotModels

/// The latest events, within a bound on their count and their size.
///
/// Entries are numbered from 0 in the order of arrival, and keep their number as older ones go.
struct EventLog {
  private let countLimit: Int
  private let byteLimit: Int
  /// A ring, in which entry `n` is at `n % countLimit`.
  private var slots: [FeedEntry?] = []
  private var byteCount = 0

  /// The numbers of the entries that are kept.
  private(set) var kept = 0..<0

  init(count: Int, bytes: Int) {
    countLimit = count
    byteLimit = bytes
  }

  subscript(number: Int) -> FeedEntry? { kept.contains(number) ? slots[number % countLimit] : nil }

  mutating func append(_ entry: FeedEntry) {
    while !kept.isEmpty, kept.count == countLimit || byteCount + entry.size > byteLimit {
      byteCount -= slots[kept.removeFirst() % countLimit].take()?.size ?? 0
    }
    if slots.count < countLimit { slots.append(nil) }
    slots[kept.upperBound % countLimit] = entry
    byteCount += entry.size
    kept = kept.lowerBound..<kept.upperBound + 1
  }
}
