/// A value with a binary form between peers. docs/protocol.md lists the forms.
package protocol WireValue: Sendable {
  init(from reader: inout WireReader) throws(WireError)
  func write(to writer: inout WireWriter)
}

extension WireValue {
  package var wireBytes: [UInt8] {
    var writer = WireWriter()
    write(to: &writer)
    return writer.bytes
  }

  /// Reads the value at the start of `bytes`. What follows it is left for later versions to use.
  package init(wireBytes bytes: [UInt8]) throws(WireError) {
    var reader = WireReader(bytes)
    try self.init(from: &reader)
  }
}

/// Bytes from a peer that break the protocol.
package struct WireError: Error, Equatable, CustomStringConvertible {
  package let description: String

  package init(_ description: String) { self.description = description }
}

package struct WireWriter {
  package var bytes: [UInt8] = []

  package init() {}

  package mutating func write<each Value: WireValue>(_ values: repeat each Value) {
    repeat (each values).write(to: &self)
  }
}

package struct WireReader {
  private var rest: ArraySlice<UInt8>

  package init(_ bytes: [UInt8]) { rest = bytes[...] }

  package mutating func read<Value: WireValue>(
    _ type: Value.Type = Value.self
  ) throws(WireError) -> Value {
    try Value(from: &self)
  }

  package mutating func take(_ count: Int) throws(WireError) -> ArraySlice<UInt8> {
    guard count <= rest.count else { throw WireError("a field runs past the end of its frame") }
    defer { rest = rest.dropFirst(count) }
    return rest.prefix(count)
  }
}
