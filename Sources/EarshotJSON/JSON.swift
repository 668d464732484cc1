import EarshotModels

/// Turns `Codable` values into the API's JSON, and back.
///
/// A `Date` is RFC 3339 in UTC, to the millisecond, and `Data` is base64.
package enum JSON {
  /// How many objects and arrays a document may hold inside one another.
  package static let maximumDepth = 32

  /// Writes `value` compactly, on one line.
  ///
  /// A nil field is written as null. With `omittingNil` it is left out, and only the `.some(nil)`
  /// of a doubly optional field is null, which is how a PATCH tells "keep" from "clear".
  package static func encode(_ value: some Encodable, omittingNil: Bool = false) throws -> [UInt8] {
    let holder = Node.array()
    defer { holder.release() }
    let slot = holder.appendSlot()
    try ValueEncoder(slot: slot, omitsNil: omittingNil).encode(value)
    return (slot.value ?? .null).serialized()
  }

  /// Reads a document. Each failure is a 400 that names the field and the cause.
  ///
  /// With `rejectingUnknownFields`, an object may hold only the coding keys of its type.
  package static func decode<Value: Decodable>(
    _ type: Value.Type, from bytes: [UInt8], rejectingUnknownFields: Bool = false
  ) throws(Problem) -> Value {
    let root = try Node(parsing: bytes)
    defer { root.release() }
    guard root.nests(within: maximumDepth) else { throw .tooDeep }
    let decoder = ValueDecoder(root, rejectsUnknownFields: rejectingUnknownFields)
    do {
      return try decoder.decode(type)
    } catch {
      throw decoder.problem(from: error, decoding: type)
    }
  }
}

extension Problem {
  static var tooDeep: Problem {
    .invalid(
      "json_too_deep",
      "The JSON nests more than \(JSON.maximumDepth) levels deep. Send a flatter document.")
  }
}
