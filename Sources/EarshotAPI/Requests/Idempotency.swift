import EarshotHTTP
import EarshotIO
import EarshotModels
import EarshotStore

extension Request {
  /// The `Idempotency-Key`, tied to this method and path and to `content`: whatever else makes the
  /// request what it is. `content` is asked for only if there is a key.
  func idempotencyKey(covering content: @autoclosure () throws -> [UInt8]) throws
    -> IdempotencyKey?
  {
    guard let key = headers["Idempotency-Key"] else { return nil }
    guard (1...255).contains(key.utf8.count), key.utf8.allSatisfy({ 0x20...0x7E ~= $0 }) else {
      throw Problem.invalid(
        "invalid_idempotency_key",
        "An Idempotency-Key takes 1 to 255 printable ASCII characters. A UUID will do.")
    }
    let target = "\(method) \(path.map(\.utf8.hex).joined(separator: "/"))\n"
    return IdempotencyKey(key, request: SHA256.digest(Array(target.utf8) + (try content())))
  }
}
