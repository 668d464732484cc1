import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotSystem

/// The `IndexEntry`s of a replica, by key.
///
/// A folder's are in a file that is only appended to, where the last entry of a key holds. Memory has
/// only their numbers. What lies beyond the count in the replica's record is left over from a crash.
final class ReplicaIndex {
  /// It also holds what the sender has deleted since, and so may outgrow the largest folder.
  static let mostEntries = 2 * Limits.folderEntries
  /// An entry, behind the length that `RecordWriter` gives it.
  private static let stride = 4 + IndexEntry.storedSize
  /// Entries are mostly asked for in their order, so this many are read at once.
  private static let perBlock = 64
  /// Entries that updates have replaced lie at the file's end, so reading goes back and forth between blocks.
  private static let mostCachedBlocks = 256

  private(set) var top: IndexEntry
  private var list: RecordWriter?
  private var numbers: [IndexKey: UInt32] = [:]
  private var cachedBlocks: [Int: [UInt8]] = [:]
  private var isSynced = true

  /// A single file has only its `top`.
  init(top: IndexEntry, file: File?, count: Int) throws(SystemError) {
    self.top = top
    guard let file else { return }
    let length = min(Int64(count * Self.stride), try file.status().size)
    let count = Int(length) / Self.stride
    list = RecordWriter(file, length: Int64(count * Self.stride))
    numbers.reserveCapacity(count)
    for first in Swift.stride(from: 0, to: count, by: 1024) {
      let bytes = try file.read(
        upTo: min(1024, count - first) * Self.stride, at: Int64(first * Self.stride))
      for index in 0..<bytes.count / Self.stride {
        let hash = bytes.withUnsafeBytes {
          $0.loadUnaligned(fromByteOffset: index * Self.stride + 4, as: UInt64.self)
        }
        numbers[IndexKey(hash: UInt64(bigEndian: hash))] = UInt32(first + index)
      }
    }
  }

  /// How many entries the file has, with those that later ones have replaced.
  var count: Int { Int(list?.length ?? 0) / Self.stride }
  var isMostlyOutdated: Bool { count > 2 * numbers.count + 1024 }

  /// Nil also for one that is damaged, whose file is then taken to be the receiver's own.
  func entry(for key: IndexKey) throws(SystemError) -> IndexEntry? {
    guard key != .top else { return top }
    guard let number = numbers[key] else { return nil }
    return try entry(numbered: Int(number))
  }

  func set(_ entry: IndexEntry) throws {
    guard entry.key != .top else {
      top = entry
      return
    }
    guard try entry != self.entry(for: entry.key) else { return }
    numbers[entry.key] = UInt32(count)
    cachedBlocks[count / Self.perBlock] = nil
    isSynced = false
    try list?.append(entry)
  }

  func checkRoom(for key: IndexKey) throws(Failure) {
    guard numbers.count < Self.mostEntries || numbers[key] != nil else { throw .replicaTooLarge }
  }

  func sync() throws(SystemError) {
    guard !isSynced else { return }
    try list?.flush()
    try list?.file.sync()
    isSynced = true
  }

  /// Those that hold, without the top.
  func forEachEntry(_ use: (IndexEntry) throws -> Void) throws {
    for number in 0..<count {
      if let entry = try entry(numbered: number), numbers[entry.key] == UInt32(number) {
        try use(entry)
      }
    }
  }

  private func entry(numbered number: Int) throws(SystemError) -> IndexEntry? {
    var reader = BinaryReader(try block(numbered: number / Self.perBlock))
    _ = try? reader.take(number % Self.perBlock * Self.stride + 4)
    return try? IndexEntry(from: &reader)
  }

  private func block(numbered number: Int) throws(SystemError) -> [UInt8] {
    if let cached = cachedBlocks[number] { return cached }
    if cachedBlocks.count == Self.mostCachedBlocks { cachedBlocks = [:] }
    let size = Self.perBlock * Self.stride
    try list?.flush()
    let bytes = try list?.file.read(upTo: size, at: Int64(number * size)) ?? []
    cachedBlocks[number] = bytes
    return bytes
  }
}
