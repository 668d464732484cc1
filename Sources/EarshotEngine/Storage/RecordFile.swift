import EarshotEncoding
import EarshotFiles
import EarshotSystem
import Glibc

/// Appends values to a file, each behind its length, for lists too long to keep in memory.
struct RecordWriter {
  let file: File
  private var pending = BinaryWriter()
  private var written: Int64

  /// `length` is how much of the file is records already.
  init(_ file: File, length: Int64 = 0) {
    self.file = file
    written = length
  }

  var length: Int64 { written + Int64(pending.bytes.count) }

  mutating func append(_ record: some BinaryCodable) throws(SystemError) {
    pending.writeSized(record.write)
    if pending.bytes.count >= recordBlockSize { try flush() }
  }

  /// Takes back the last record, which is like `record` in size. Later ones are written over it.
  mutating func removeLast(like record: some BinaryCodable) {
    let size = record.encoded.encoded.count
    if pending.bytes.isEmpty { written -= Int64(size) } else { pending.bytes.removeLast(size) }
  }

  /// Returns whether there was anything to write.
  @discardableResult
  mutating func flush() throws(SystemError) -> Bool {
    guard !pending.bytes.isEmpty else { return false }
    try file.write(pending.bytes, at: written)
    written = length
    pending.bytes.removeAll(keepingCapacity: true)
    return true
  }
}

/// Reads back what a `RecordWriter` wrote.
struct RecordReader<Record: BinaryCodable> {
  private let file: File
  private var offset: Int64 = 0
  private var unread: ArraySlice<UInt8> = []

  init(_ file: File) { self.file = file }

  /// Where in the file the records end that have been read.
  var consumed: Int64 { offset - Int64(unread.count) }

  /// Nil at the end of the file.
  mutating func next() throws -> Record? {
    try nextBytes().map { try Record(encoded: Array($0)) }
  }

  /// Returns whether there were that many.
  mutating func skip(_ count: Int) throws -> Bool {
    try (0..<count).allSatisfy { _ in try nextBytes() != nil }
  }

  private mutating func nextBytes() throws -> ArraySlice<UInt8>? {
    guard let header = try take(4) else { return nil }
    let length = header.reduce(0) { $0 << 8 | Int($1) }
    guard length <= 1 << 20, let body = try take(length) else {
      throw SystemError.damagedList
    }
    return body
  }

  private mutating func take(_ count: Int) throws(SystemError) -> ArraySlice<UInt8>? {
    while unread.count < count {
      let block = try file.read(upTo: recordBlockSize, at: offset)
      guard !block.isEmpty else { return nil }
      offset += Int64(block.count)
      unread = (Array(unread) + block)[...]
    }
    defer { unread = unread.dropFirst(count) }
    return unread.prefix(count)
  }
}

extension SystemError {
  static let damagedList = SystemError("read a list of files", code: EBADMSG)
}

private let recordBlockSize = 64 * 1024
