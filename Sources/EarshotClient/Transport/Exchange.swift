import EarshotCurl
import EarshotJSON

/// A call that is under way. It throws only this library's errors.
struct Exchange: Sendable {
  private static let answerLimit = 256 << 20
  private static let refusalLimit = 64 << 10

  let http: HTTPExchange
  let address: Address

  func send(_ bytes: [UInt8]) async throws -> Bool {
    try await explainingErrors { try await http.send(bytes) }
  }

  func read() async throws -> [UInt8]? { try await explainingErrors { try await http.read() } }

  /// Throws the gateway's `Problem` if it refuses.
  func expectSuccess() async throws {
    let status = try await explainingErrors { try await http.status() }
    guard !(200..<300).contains(status) else { return }
    let body = try await readAll(upTo: Self.refusalLimit)
    // What is no problem document comes from something else, and its status is all there is to tell.
    if let problem = try? JSON.decode(Problem.self, from: body) { throw problem }
    guard !(502...504).contains(status) else {
      throw Failure.noGateway("The proxy at \(address) gets no answer from its gateway.")
    }
    throw Failure.notUnderstood("\(address) gives the status \(status).")
  }

  func answer<Answer: Decodable>() async throws -> Answer {
    try await expectSuccess()
    let body = try await readAll(upTo: Self.answerLimit)
    do {
      return try JSON.decode(Answer.self, from: body)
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

  private func explainingErrors<Value>(_ step: () async throws -> Value) async throws -> Value {
    do { return try await step() } catch { throw Failure.explaining(error, at: address) }
  }
}
