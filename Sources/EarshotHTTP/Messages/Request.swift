import EarshotIO
import EarshotModels
import Glibc

package struct Method: Hashable, Sendable, CustomStringConvertible {
  package static let get = Method("GET")
  package static let head = Method("HEAD")
  package static let post = Method("POST")
  package static let put = Method("PUT")
  package static let patch = Method("PATCH")
  package static let delete = Method("DELETE")

  package let description: String

  init(_ name: String) { description = name }
}

package struct Request: Sendable {
  /// What the route's `{placeholders}` stand for.
  var parameters: [String: [UInt8]] = [:]

  private let exchange: Exchange

  init(_ exchange: Exchange) { self.exchange = exchange }

  package var method: Method { exchange.head.method }
  package var query: Query { exchange.head.query }
  package var headers: Headers { exchange.head.headers }
  package var body: RequestBody { exchange.body }

  /// The path's segments, each decoded by itself: one may hold `/` or NUL, or be `..`.
  /// Bytes that are not UTF-8 show as U+FFFD.
  package var path: [String] { pathBytes.map { String(decoding: $0, as: UTF8.self) } }
  var pathBytes: [[UInt8]] { exchange.head.path }

  package var remoteAddress: SocketAddress? { exchange.connection.socket.remoteAddress }

  /// The user of this computer who is calling over loopback. Nil unless the kernel vouches for it.
  package var localUser: uid_t? { exchange.connection.socket.owner }

  /// What follows `Authorization: Bearer`.
  package var bearerToken: String? {
    let words = headers["Authorization"]?.split(separator: " ", maxSplits: 1) ?? []
    guard words.count == 2, words[0].lowercased() == "bearer" else { return nil }
    return String(words[1].drop { $0 == " " })
  }

  /// The segment that the route calls `{name}`.
  package func parameter(_ name: String) throws(Problem) -> String {
    guard let text = String(validating: parameterBytes(name), as: UTF8.self) else {
      throw .invalid(
        "invalid_path", "The \(name) in the path is not UTF-8. Percent-encode its UTF-8 bytes.")
    }
    return text
  }

  /// The same, for a file's name, which need not be UTF-8.
  package func parameterBytes(_ name: String) -> [UInt8] {
    guard let bytes = parameters[name] else { preconditionFailure("the route has no {\(name)}") }
    return bytes
  }

  /// Lets the client of this request be silent, or not read, for as long as it likes. It gets no
  /// `halfCloseGrace` in return. Call it before reading the body or answering.
  package func disableIdleTimeout() { exchange.disableIdleTimeout() }
}
