import Foundation

/// JSON as a program in any language sees it: `invitation.state == "pending"`.
///
/// A member that is missing reads as null. Strings are equal only if their bytes are.
@dynamicMemberLookup
package enum DynamicJSON: Sendable {
  case null
  case boolean(Bool)
  case number(Double)
  case characters(String)
  case list([DynamicJSON])
  case fields([String: DynamicJSON])

  package init(parsing data: Data) throws {
    do {
      self = try JSONDecoder().decode(Self.self, from: data)
    } catch {
      throw TestFailure("Not JSON: \(String(decoding: data.prefix(500), as: UTF8.self))")
    }
  }

  package subscript(dynamicMember key: String) -> DynamicJSON { self[key] }
  package subscript(key: String) -> DynamicJSON { object[key] ?? .null }
  package subscript(index: Int) -> DynamicJSON {
    array.indices.contains(index) ? array[index] : .null
  }

  package var bool: Bool? { if case .boolean(let value) = self { value } else { nil } }
  package var double: Double? { if case .number(let value) = self { value } else { nil } }
  package var int: Int? { double.flatMap { Int(exactly: $0) } }
  package var string: String? { if case .characters(let value) = self { value } else { nil } }
  package var array: [DynamicJSON] { if case .list(let value) = self { value } else { [] } }
  package var object: [String: DynamicJSON] {
    if case .fields(let value) = self { value } else { [:] }
  }

  package func encoded() throws -> Data {
    let encoder = JSONEncoder()
    encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
    return try encoder.encode(self)
  }
}

extension DynamicJSON: Hashable {
  package static func == (left: Self, right: Self) -> Bool {
    switch (left, right) {
    case (.null, .null): true
    case (.boolean(let left), .boolean(let right)): left == right
    case (.number(let left), .number(let right)): left == right
    case (.characters(let left), .characters(let right)): Data(left.utf8) == Data(right.utf8)
    case (.list(let left), .list(let right)): left == right
    case (.fields(let left), .fields(let right)): left == right
    default: false
    }
  }

  package static func == (left: Self, right: String) -> Bool { left == Self.characters(right) }
  package static func != (left: Self, right: String) -> Bool { !(left == right) }
  package static func == (left: Self, right: Int) -> Bool { left.int == right }
}

extension DynamicJSON: CustomStringConvertible {
  /// A string comes without quotes, so that an ID can go straight into a path.
  package var description: String {
    string ?? (try? encoded()).map { String(decoding: $0, as: UTF8.self) } ?? "not a number"
  }
}

extension DynamicJSON: Codable {
  package init(from decoder: any Decoder) throws {
    let value = try decoder.singleValueContainer()
    self =
      try value.decodeNil()
      ? .null
      : (try? .characters(value.decode(String.self)))
        ?? (try? .fields(value.decode([String: Self].self)))
        ?? (try? .boolean(value.decode(Bool.self)))
        ?? (try? .number(value.decode(Double.self)))
        ?? .list(value.decode([Self].self))
  }

  package func encode(to encoder: any Encoder) throws {
    var container = encoder.singleValueContainer()
    switch self {
    case .null: try container.encodeNil()
    case .boolean(let value): try container.encode(value)
    case .number(let value): try container.encode(value)
    case .characters(let value): try container.encode(value)
    case .list(let value): try container.encode(value)
    case .fields(let value): try container.encode(value)
    }
  }
}

extension DynamicJSON: ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral,
  ExpressibleByStringInterpolation, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
  package init(booleanLiteral value: Bool) { self = .boolean(value) }
  package init(integerLiteral value: Int) { self = .number(Double(value)) }
  package init(stringLiteral value: String) { self = .characters(value) }
  package init(arrayLiteral items: any JSONConvertible...) { self = .list(items.map(\.asJSON)) }
  package init(dictionaryLiteral fields: (String, any JSONConvertible)...) {
    self = .fields(Dictionary(uniqueKeysWithValues: fields).mapValues(\.asJSON))
  }
}

/// What may stand in a `DynamicJSON` literal.
package protocol JSONConvertible {
  var asJSON: DynamicJSON { get }
}

extension DynamicJSON: JSONConvertible { package var asJSON: DynamicJSON { self } }
extension Bool: JSONConvertible { package var asJSON: DynamicJSON { .boolean(self) } }
extension Int: JSONConvertible { package var asJSON: DynamicJSON { .number(Double(self)) } }
extension Double: JSONConvertible { package var asJSON: DynamicJSON { .number(self) } }
extension String: JSONConvertible { package var asJSON: DynamicJSON { .characters(self) } }
extension Data: JSONConvertible { package var asJSON: DynamicJSON { base64EncodedString().asJSON } }

extension Array: JSONConvertible where Element: JSONConvertible {
  package var asJSON: DynamicJSON { .list(map(\.asJSON)) }
}

extension Dictionary: JSONConvertible where Key == String, Value: JSONConvertible {
  package var asJSON: DynamicJSON { .fields(mapValues(\.asJSON)) }
}
