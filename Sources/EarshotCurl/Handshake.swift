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

  private static let bodyLimit = 16 * 1024

  private let origin: Origin
  private let head: String
  private let key = WebSocketKey()

  /// `path` and `headers` go out as they are, so the caller has checked them.
  package init(to origin: Origin, path: String, headers: [String: String] = [:]) {
    self.origin = origin
    let standard = [
      "GET \(path) HTTP/1.1", "Host: \(origin.hostHeader)", "User-Agent: earshot/\(earshotVersion)",
      "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13",
      "Sec-WebSocket-Key: \(key.text)",
    ]
    head = (standard + headers.map { "\($0): \($1)" } + ["", ""]).joined(separator: "\r\n")
  }

  /// Throws a `Refusal`, `NotUnderstood` or a `CurlError`, and ends when its task is cancelled.
  package func open(messageLimit: Int, heartbeat: WebSocket.Heartbeat) async throws -> WebSocket {
    let connection = try await CurlConnection(to: origin)
    try await connection.write(Array(head.utf8))
    var parser = ResponseHead.Parser()
    while true {
      guard let answer = try parser.add(try await Self.readMore(from: connection)) else { continue }
      guard answer.status == 101 else {
        throw try await Self.refusal(answer, followedBy: parser.unread, on: connection)
      }
      guard isAccepted(by: answer) else { throw NotUnderstood() }
      return WebSocket(
        over: connection, as: .client, early: parser.unread, messageLimit: messageLimit,
        heartbeat: heartbeat)
    }
  }

  /// What a client must check (RFC 6455, section 4.1). It has asked for no extension or subprotocol.
  private func isAccepted(by answer: ResponseHead) -> Bool {
    answer.headers["upgrade"]?.lowercased() == "websocket"
      && answer.header("connection", lists: "upgrade")
      && answer.headers["sec-websocket-accept"] == key.answer
      && answer.headers["sec-websocket-extensions"] == nil
      && answer.headers["sec-websocket-protocol"] == nil
  }

  private static func refusal(
    _ answer: ResponseHead, followedBy start: [UInt8], on connection: CurlConnection
  ) async throws -> Refusal {
    let length = answer.headers["content-length"].flatMap(Int.init) ?? 0
    let wanted = (0...bodyLimit).contains(length) ? length : 0
    var body = start
    while body.count < wanted { body += try await readMore(from: connection) }
    return Refusal(status: answer.status, headers: answer.headers, body: Array(body.prefix(wanted)))
  }

  private static func readMore(from connection: CurlConnection) async throws -> [UInt8] {
    let bytes = try await connection.read(upTo: 4096)
    guard !bytes.isEmpty else { throw ConnectionClosed() }
    return bytes
  }
}
