import EarshotCurl
import EarshotJSON

/// A request in progress. It maps libcurl's errors and timeouts to `Failure`.
struct APIExchange: Sendable {
  private static let responseLimit = 256 << 20
  private static let errorBodyLimit = 64 << 10

  let http: HTTPExchange
  let address: GatewayAddress

  func send(_ bytes: [UInt8]) async throws -> Bool {
    try await mappingErrors { try await http.send(bytes) }
  }

  func read() async throws -> [UInt8]? { try await mappingErrors { try await http.read() } }

  /// Throws the gateway's `Problem` if it refuses.
  func expectSuccess() async throws {
    let status = try await mappingErrors { try await http.status() }
    guard !(200..<300).contains(status) else { return }
    let body = try await readAll(upTo: Self.errorBodyLimit)
    // Any other body comes from a proxy or another server, so only its status is reported.
    if let problem = try? JSON.decode(Problem.self, from: body) { throw problem }
    guard !(502...504).contains(status) else {
      throw Failure.noGateway("The proxy at \(address) gets no answer from its gateway.")
    }
    guard status != 401 else {
      throw Failure(
        "proxy_login_refused",
        "The proxy at \(address) wants a user and password, and got none or the wrong ones. "
          + "Put USER:PASSWORD@ before the host in the URL.")
    }
    throw Failure.notUnderstood("\(address) gives the status \(status).")
  }

  /// The whole body of a successful answer.
  func body() async throws -> [UInt8] {
    try await expectSuccess()
    return try await readAll(upTo: Self.responseLimit)
  }

  func response<Response: Decodable>() async throws -> Response {
    let body = try await body()
    do {
      return try JSON.decode(Response.self, from: body)
    } catch {
      throw Failure.notUnderstood(error.detail)
    }
  }

  private func readAll(upTo limit: Int) async throws -> [UInt8] {
    var body: [UInt8] = []
    while let piece = try await read() {
      body += piece
      guard body.count <= limit else {
        throw Failure("answer_too_large", "The answer is over \(limit) bytes. Ask for fewer items.")
      }
    }
    return body
  }

  private func mappingErrors<Value>(_ step: () async throws -> Value) async throws -> Value {
    do { return try await step() } catch { throw Failure.mapping(error, at: address) }
  }
}
