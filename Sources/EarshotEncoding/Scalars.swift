// Integers are big-endian. Text and lists start with a 32-bit count; an optional with a flag.

extension BinaryCodable where Self: FixedWidthInteger {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    let bytes = try reader.take(MemoryLayout<Self>.size)
    var stored = Self.zero
    withUnsafeMutableBytes(of: &stored) { $0.copyBytes(from: bytes) }
    self.init(bigEndian: stored)
  }

  package func write(to writer: inout BinaryWriter) {
    withUnsafeBytes(of: bigEndian) { writer.bytes.append(contentsOf: $0) }
  }
}

extension UInt8: BinaryCodable {}
extension UInt16: BinaryCodable {}
extension UInt32: BinaryCodable {}
extension UInt64: BinaryCodable {}
extension Int64: BinaryCodable {}

extension Bool: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    self = try reader.read(UInt8.self) != 0
  }

  package func write(to writer: inout BinaryWriter) { writer.bytes.append(self ? 1 : 0) }
}

extension String: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    let bytes = try reader.take(Int(reader.read(UInt32.self)))
    guard let text = String(validating: bytes, as: UTF8.self) else {
      throw FormatError("text is not UTF-8")
    }
    self = text
  }

  package func write(to writer: inout BinaryWriter) {
    UInt32(utf8.count).write(to: &writer)
    writer.bytes.append(contentsOf: utf8)
  }
}

extension Array: BinaryCodable where Element: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    if Element.self == UInt8.self {
      // `Self` is `[UInt8]` here. An `as?` would find that out again at run time, slowly.
      self = unsafeBitCast(try reader.read([UInt8].self), to: Self.self)
    } else {
      self = try reader.readList { reader throws(FormatError) in try reader.read() }
    }
  }

  package func write(to writer: inout BinaryWriter) {
    guard Element.self == UInt8.self else { return writer.writeList(self) { $1.write(to: &$0) } }
    writer.write(unsafeBitCast(self, to: [UInt8].self))
  }
}

extension Optional: BinaryCodable where Wrapped: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    self = try reader.read(Bool.self) ? try reader.read(Wrapped.self) : nil
  }

  package func write(to writer: inout BinaryWriter) {
    (self != nil).write(to: &writer)
    self?.write(to: &writer)
  }
}

/// Enumerations and IDs are encoded as their raw value.
extension BinaryCodable where Self: RawRepresentable, RawValue: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    guard let value = Self(rawValue: try reader.read()) else {
      throw FormatError("a field is not a valid \(Self.self)")
    }
    self = value
  }

  package func write(to writer: inout BinaryWriter) { rawValue.write(to: &writer) }
}

extension BinaryReader {
  /// Small enough that a few can be added without overflow.
  package static let largestCount: Int64 = 1 << 60

  /// Bytes have forms of their own for reading and writing, which skip the look-ups of generic code.
  package mutating func read(_: [UInt8].Type) throws(FormatError) -> [UInt8] {
    Array(try take(Int(UInt32(from: &self))))
  }

  /// A size, count or offset.
  package mutating func readCount(upTo limit: Int64 = largestCount) throws(FormatError) -> Int64 {
    let count: Int64 = try read()
    guard (0...limit).contains(count) else { throw FormatError("a size or count is out of range") }
    return count
  }

  package mutating func readList<Item>(each: (inout Self) throws(FormatError) -> Item)
    throws(FormatError) -> [Item]
  {
    // Nothing is reserved, so a count that the input cannot back fails before it costs memory.
    var items: [Item] = []
    for _ in 0..<(try read(UInt32.self)) { items.append(try each(&self)) }
    return items
  }

  package mutating func readOptionalCount() throws(FormatError) -> Int64? {
    try read(Bool.self) ? try readCount() : nil
  }
}

extension BinaryWriter {
  package mutating func write(_ value: [UInt8]) {
    UInt32(value.count).write(to: &self)
    bytes += value
  }

  package mutating func writeList<Item>(_ items: [Item], each: (inout Self, Item) -> Void) {
    write(UInt32(items.count))
    for item in items { each(&self, item) }
  }
}
