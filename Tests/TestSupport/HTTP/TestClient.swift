import Foundation

/// An HTTP client on a test host, or with none, of a server inside the test process. It keeps
/// connections alive, so a request costs very little.
package final class TestClient: Sendable {
  private let host: TestHost?
  package let address: String
  package let port: Int
  private let defaultHeaders: [String: String]
  private let idle: Guarded<[(socket: TestSocket, since: ContinuousClock.Instant)]>

  /// A client of the server at `url`, whose host is numeric. Every request carries `headers`.
  package init(on host: TestHost?, url: String, headers: [String: String] = [:]) throws {
    guard let match = url.firstMatch(of: /^http:\/\/(\[?([^\/\]]+)\]?:(\d+))/),
      let port = Int(match.3)
    else { throw TestFailure("\(url) is not of the form http://ADDRESS:PORT") }
    self.host = host
    self.port = port
    address = String(match.2)
    defaultHeaders = ["Host": String(match.1)].merging(headers) { $1 }
    idle = Guarded([])
  }

  /// A client that shares the connections of `other`, and whose requests carry more headers.
  package init(_ other: TestClient, adding headers: [String: String]) {
    (host, address, port, idle) = (other.host, other.address, other.port, other.idle)
    defaultHeaders = other.defaultHeaders.merging(headers) { $1 }
  }

  /// A bare connection to the server, for requests that no client would write.
  package func connect() async throws -> TestSocket {
    try await TestSocket(from: host, to: address, port: port)
  }

  /// The answer, whatever its status. `target` is sent as it is given.
  package func request(
    _ method: String, _ target: String, headers: [String: String] = [:], body: Data? = nil
  ) async throws -> TestResponse {
    let socket = if let kept = keptConnection() { kept } else { try await connect() }
    var headers = headers
    if let body { headers["Content-Length"] = "\(body.count)" }
    let exchange = TestExchange(socket: socket, method: method)
    do {
      try await socket.send(head(method, target, headers) + (body ?? Data()))
    } catch {
      // A server may refuse a large body by answering and closing before all of it is sent.
      guard let refusal = try? await exchange.response() else { throw error }
      return refusal
    }
    let response = try await exchange.response()
    if response.headers["connection"]?.lowercased() != "close" {
      idle.withLock { $0.append((socket, .now)) }
    }
    return response
  }

  /// Begins a request on a connection of its own. A PUT or POST has a chunked body, unless `headers`
  /// give it a length.
  package func open(_ method: String, _ target: String, headers: [String: String] = [:])
    async throws -> TestExchange
  {
    var headers = headers
    if ["PUT", "POST"].contains(method), headers["Content-Length"] == nil {
      headers["Transfer-Encoding"] = "chunked"
    }
    let socket = try await connect()
    try await socket.send(head(method, target, headers))
    return TestExchange(socket: socket, method: method)
  }

  /// Closes the connections that are kept alive, so that the server holds nothing for this client.
  package func disconnect() { idle.withLock { $0 = [] } }

  /// One that has been idle for long is not used: the server may close it under the next request.
  private func keptConnection() -> TestSocket? {
    guard let (socket, since) = idle.withLock({ $0.popLast() }) else { return nil }
    return .now - since < .seconds(5) && socket.isQuiet ? socket : nil
  }

  private func head(_ method: String, _ target: String, _ headers: [String: String]) -> Data {
    let lines = defaultHeaders.merging(headers) { $1 }.map { "\($0): \($1)\r\n" }
    return Data("\(method) \(target) HTTP/1.1\r\n\(lines.joined())\r\n".utf8)
  }
}

extension String {
  /// This text as one segment of a path, or one value of a query.
  package var urlEscaped: String {
    utf8.map { byte in
      isalnum(Int32(byte)) != 0 || "-._~".utf8.contains(byte)
        ? String(UnicodeScalar(byte)) : String(format: "%%%02X", byte)
    }.joined()
  }
}
