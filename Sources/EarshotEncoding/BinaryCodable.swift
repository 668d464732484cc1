/// A value with a binary form: on the wire, in the database or between processes.
///
/// The forms of scalars are shared by all three, and never change. docs/protocol.md lists them.
package protocol BinaryCodable: Sendable {
  init(from reader: inout BinaryReader) throws(FormatError)
  func write(to writer: inout BinaryWriter)
}

extension BinaryCodable {
  package var encoded: [UInt8] {
    var writer = BinaryWriter()
    write(to: &writer)
    return writer.bytes
  }

  /// Reads the value at the start of `bytes`. What follows it is left for later versions to use.
  package init(encoded bytes: [UInt8]) throws(FormatError) {
    var reader = BinaryReader(bytes)
    try self.init(from: &reader)
  }
}

/// Input that breaks the rules of its format or protocol.
package struct FormatError: Error, Equatable, CustomStringConvertible {
  package let description: String

  package init(_ description: String) { self.description = description }
}

package struct BinaryWriter {
  package var bytes: [UInt8] = []

  package init() {}

  package mutating func write<each Value: BinaryCodable>(_ values: repeat each Value) {
    repeat (each values).write(to: &self)
  }

  /// Writes the values behind their total length, so that a later version can append more.
  package mutating func writeRecord<each Value: BinaryCodable>(_ values: repeat each Value) {
    writeSized { $0.write(repeat each values) }
  }

  /// Writes a 32-bit count of the bytes that `body` writes, and then those.
  package mutating func writeSized(_ body: (inout BinaryWriter) -> Void) {
    let start = bytes.count
    UInt32(0).write(to: &self)
    body(&self)
    let length = UInt32(bytes.count - start - MemoryLayout<UInt32>.size)
    bytes.withUnsafeMutableBytes {
      $0.storeBytes(of: length.bigEndian, toByteOffset: start, as: UInt32.self)
    }
  }
}

package struct BinaryReader {
  private var rest: ArraySlice<UInt8>

  package init(_ bytes: [UInt8]) { rest = bytes[...] }

  package mutating func read<Value: BinaryCodable>(
    _ type: Value.Type = Value.self
  ) throws(FormatError) -> Value {
    try Value(from: &self)
  }

  /// A reader of what `writeRecord` wrote. Whatever it leaves unread is skipped.
  package mutating func readRecord() throws(FormatError) -> BinaryReader {
    BinaryReader(try read())
  }

  /// Whether nothing is left, as when an earlier version wrote fewer fields.
  package var isAtEnd: Bool { rest.isEmpty }

  /// An optional field that earlier versions did not write.
  package mutating func readAppended<Value: BinaryCodable>() throws(FormatError) -> Value? {
    isAtEnd ? nil : try read(Value?.self)
  }

  package mutating func take(_ count: Int) throws(FormatError) -> ArraySlice<UInt8> {
    guard count <= rest.count else { throw FormatError("a field runs past the end of its frame") }
    defer { rest = rest.dropFirst(count) }
    return rest.prefix(count)
  }

  /// The bytes before the next `terminator`, which is passed over.
  package mutating func take(until terminator: UInt8) throws(FormatError) -> ArraySlice<UInt8> {
    try take((rest.firstIndex(of: terminator) ?? rest.endIndex) - rest.startIndex + 1).dropLast()
  }
}
