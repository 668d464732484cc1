import EarshotHTTP
import EarshotIO
import EarshotJSON
import EarshotModels

extension Request {
  private static let jsonLimit = 8 << 20
  /// Parsing more than this on the network thread would hold up chat.
  private static let largeJSON = 64 << 10
  private static let parser = Worker(named: "json")

  /// The body as JSON, whatever its `Content-Type`. `ifEmpty` stands in for one that is left out.
  func json<Value: Decodable & Sendable>(
    _ type: Value.Type = Value.self, ifEmpty: Value? = nil
  ) async throws -> Value {
    let bytes = try await body.collect(upTo: Self.jsonLimit)
    if bytes.isEmpty, let ifEmpty { return ifEmpty }
    guard bytes.count > Self.largeJSON else { return try decode(bytes) }
    return try await Self.parser.run { () throws(Problem) in try decode(bytes) }
  }
}

private func decode<Value: Decodable>(_ bytes: [UInt8]) throws(Problem) -> Value {
  try JSON.decode(Value.self, from: bytes, rejectingUnknownFields: true)
}
