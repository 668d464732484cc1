// Integers are big-endian. Text and lists start with a 32-bit count; an optional with a flag.

extension WireValue where Self: FixedWidthInteger {
  package init(from reader: inout WireReader) throws(WireError) {
    let bytes = try reader.take(MemoryLayout<Self>.size)
    var stored = Self.zero
    withUnsafeMutableBytes(of: &stored) { $0.copyBytes(from: bytes) }
    self.init(bigEndian: stored)
  }

  package func write(to writer: inout WireWriter) {
    withUnsafeBytes(of: bigEndian) { writer.bytes.append(contentsOf: $0) }
  }
}

extension UInt8: WireValue {}
extension UInt16: WireValue {}
extension UInt32: WireValue {}
extension UInt64: WireValue {}
extension Int64: WireValue {}

extension Bool: WireValue {
  package init(from reader: inout WireReader) throws(WireError) {
    self = try reader.read(UInt8.self) != 0
  }

  package func write(to writer: inout WireWriter) { writer.bytes.append(self ? 1 : 0) }
}

extension String: WireValue {
  package init(from reader: inout WireReader) throws(WireError) {
    let bytes = try reader.take(Int(reader.read(UInt32.self)))
    guard let text = String(validating: bytes, as: UTF8.self) else {
      throw WireError("text is not UTF-8")
    }
    self = text
  }

  package func write(to writer: inout WireWriter) {
    UInt32(utf8.count).write(to: &writer)
    writer.bytes.append(contentsOf: utf8)
  }
}

extension Array: WireValue where Element: WireValue {
  package init(from reader: inout WireReader) throws(WireError) {
    let count = Int(try reader.read(UInt32.self))
    if Element.self == UInt8.self, let bytes = [UInt8](try reader.take(count)) as? Self {
      self = bytes
      return
    }
    // Nothing is reserved, so a count that the frame cannot back fails before it costs memory.
    self = []
    for _ in 0..<count { append(try reader.read()) }
  }

  package func write(to writer: inout WireWriter) {
    UInt32(count).write(to: &writer)
    if Element.self == UInt8.self {
      withUnsafeBytes { writer.bytes.append(contentsOf: $0) }
    } else {
      for element in self { element.write(to: &writer) }
    }
  }
}

extension Optional: WireValue where Wrapped: WireValue {
  package init(from reader: inout WireReader) throws(WireError) {
    self = try reader.read(Bool.self) ? try reader.read(Wrapped.self) : nil
  }

  package func write(to writer: inout WireWriter) {
    (self != nil).write(to: &writer)
    self?.write(to: &writer)
  }
}

/// Enumerations and IDs travel as their raw value.
extension WireValue where Self: RawRepresentable, RawValue: WireValue {
  package init(from reader: inout WireReader) throws(WireError) {
    guard let value = Self(rawValue: try reader.read()) else {
      throw WireError("a field is not a valid \(Self.self)")
    }
    self = value
  }

  package func write(to writer: inout WireWriter) { rawValue.write(to: &writer) }
}

extension WireReader {
  /// Small enough that a few can be added without overflow.
  package static let largestCount: Int64 = 1 << 60

  /// A size, count or offset.
  package mutating func readCount(upTo limit: Int64 = largestCount) throws(WireError) -> Int64 {
    let count: Int64 = try read()
    guard (0...limit).contains(count) else { throw WireError("a size or count is out of range") }
    return count
  }

  package mutating func readOptionalCount() throws(WireError) -> Int64? {
    try read(Bool.self) ? try readCount() : nil
  }
}
