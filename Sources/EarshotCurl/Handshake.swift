import EarshotIO
import EarshotModels

/// A GET on a connection of its own, which the server may turn into a WebSocket.
///
/// The libcurl of Debian 12 is built without WebSockets, so the request is written here.
package struct Handshake: Sendable {
  /// The server answered, but not with a WebSocket.
  package struct Refusal: Error {
    package let status: Int
    /// By lower-case name.
    package let headers: [String: String]
    /// Empty unless its length was stated and small.
    package let body: [UInt8]
  }

  /// What came back was not HTTP, or not the answer to this handshake.
  package struct NotUnderstood: Error {}

  private static let sizeLimit = 16 * 1024

  private let origin: Origin
  private let head: String
  private let key = WebSocketKey()

  /// `path` and `headers` go out as they are, so the caller has checked them.
  package init(to origin: Origin, path: String, headers: [String: String] = [:]) {
    self.origin = origin
    let standard = [
      "GET \(path) HTTP/1.1", "Host: \(origin.authority)", "User-Agent: earshot/\(earshotVersion)",
      "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13",
      "Sec-WebSocket-Key: \(key.text)",
    ]
    head = (standard + headers.map { "\($0): \($1)" } + ["", ""]).joined(separator: "\r\n")
  }

  /// Throws a `Refusal`, `NotUnderstood` or a `CurlError`, and ends when its task is cancelled.
  package func open(messageLimit: Int, heartbeat: WebSocket.Heartbeat) async throws -> WebSocket {
    let connection = try await CurlConnection(to: origin)
    try await connection.write(Array(head.utf8))
    var (status, headers, rest) = try await Self.readHead(from: connection)
    guard status == 101 else {
      let length = headers["content-length"].flatMap(Int.init) ?? 0
      let wanted = (0...Self.sizeLimit).contains(length) ? length : 0
      while rest.count < wanted { rest += try await Self.readMore(from: connection) }
      throw Refusal(status: status, headers: headers, body: Array(rest.prefix(wanted)))
    }
    guard headers["sec-websocket-accept"] == key.answer,
      headers["upgrade"]?.lowercased() == "websocket", headers["sec-websocket-extensions"] == nil
    else { throw NotUnderstood() }
    return WebSocket(
      over: connection, as: .client, early: rest, messageLimit: messageLimit, heartbeat: heartbeat)
  }

  private static func readHead(
    from connection: CurlConnection
  ) async throws -> (status: Int, headers: [String: String], rest: [UInt8]) {
    var bytes: [UInt8] = []
    while bytes.count < sizeLimit {
      bytes += try await readMore(from: connection)
      guard zip(bytes, "HTTP/1.".utf8).allSatisfy(==) else { break }
      guard let end = bytes.firstRange(of: Array("\r\n\r\n".utf8)) else { continue }
      let lines = String(decoding: bytes[..<end.lowerBound], as: UTF8.self).split(separator: "\r\n")
      guard let status = lines.first?.split(separator: " ").dropFirst().first.flatMap({ Int($0) })
      else { break }
      var headers: [String: String] = [:]
      for parts in lines.dropFirst().map({ $0.split(separator: ":", maxSplits: 1) })
      where parts.count == 2 {
        headers[parts[0].lowercased()] = parts[1].split(separator: " ").joined(separator: " ")
      }
      return (status, headers, Array(bytes[end.upperBound...]))
    }
    throw NotUnderstood()
  }

  private static func readMore(from connection: CurlConnection) async throws -> [UInt8] {
    let bytes = try await connection.read(upTo: 4096)
    guard !bytes.isEmpty else { throw ConnectionClosed() }
    return bytes
  }
}
