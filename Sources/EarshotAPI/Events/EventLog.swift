import EarshotModels

/// The latest events, as they go out, within a bound on their count and their size.
///
/// Entries are numbered from 0 in the order of arrival, and keep their number as older ones go.
struct EventLog {
  struct Entry {
    let name: Event.Name
    let session: SessionID?
    /// Its place among all events, those of another log included.
    let order: Int
    let bytes: [UInt8]
  }

  private let countLimit: Int
  private let byteLimit: Int
  /// A ring, in which entry `n` is at `n % countLimit`.
  private var slots: [Entry?] = []
  private var byteCount = 0

  /// The numbers of the entries that are kept.
  private(set) var kept = 0..<0

  init(count: Int, bytes: Int) {
    countLimit = count
    byteLimit = bytes
  }

  subscript(number: Int) -> Entry? { kept.contains(number) ? slots[number % countLimit] : nil }

  mutating func append(_ entry: Entry) {
    while !kept.isEmpty, kept.count == countLimit || byteCount + entry.bytes.count > byteLimit {
      byteCount -= slots[kept.removeFirst() % countLimit].take()?.bytes.count ?? 0
    }
    if slots.count < countLimit { slots.append(nil) }
    slots[kept.upperBound % countLimit] = entry
    byteCount += entry.bytes.count
    kept = kept.lowerBound..<kept.upperBound + 1
  }
}
