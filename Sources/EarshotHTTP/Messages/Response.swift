import EarshotJSON
import EarshotModels
import EarshotRuntime
import EarshotSystem

package struct Response: Sendable {
  /// Writes a body. Returning ends it cleanly, and throwing aborts it so that the client sees an
  /// error. It always runs, in the handler's task. That task is cancelled when the client leaves,
  /// and for HEAD.
  package typealias Producer = @Network (ResponseWriter) async throws -> Void

  package enum Body: Sendable {
    case bytes([UInt8])
    /// Chunked if `length` is nil.
    case produced(length: Int64?, Producer)
    case upgrade(Upgrade)
  }

  package var status: Int
  package var headers: Headers
  package var body: Body

  package init(status: Int = 200, headers: Headers = [:], body: Body = .bytes([])) {
    self.status = status
    self.headers = headers
    self.body = body
  }

  package static let noContent = Response(status: 204)

  package static func text(_ text: String, type: String = "text/plain; charset=utf-8") -> Response {
    Response(headers: ["Content-Type": type], body: .bytes(Array(text.utf8)))
  }

  /// The body ends with a line break, so that a shell's prompt starts on a line of its own.
  package static func json(_ value: some Encodable, status: Int = 200, omittingNil: Bool = false)
    throws -> Response
  {
    Response(
      status: status, headers: ["Content-Type": "application/json"],
      body: .bytes(try JSON.encode(value, omittingNil: omittingNil) + [UInt8(ascii: "\n")]))
  }

  /// Answers 101, and gives `takeOver` the socket with any bytes that followed the request.
  ///
  /// From then on the server neither counts, times out nor closes the connection. If the client
  /// leaves before the answer is sent, `takeOver` is released without having run.
  package static func upgrade(
    to protocolName: String, headers: Headers = [:], _ takeOver: @escaping Upgrade.TakeOver
  ) -> Response {
    var headers = headers
    headers["Upgrade"] = protocolName
    return Response(status: 101, headers: headers, body: .upgrade(Upgrade(takeOver)))
  }
}

/// Responses for errors.
extension Response {
  package init(_ problem: Problem) {
    do {
      self = try .json(problem, status: problem.status)
      headers["Content-Type"] = "application/problem+json"
    } catch {
      Log.error("Cannot encode the problem \(problem.code): \(error)")
      self.init(status: problem.status)
    }
  }

  static var outOfDescriptors: Response { overloaded("The server has run out of open files.") }

  package static func overloaded(_ cause: String) -> Response {
    var response = Response(
      Problem(
        status: 503, code: "overloaded", title: "Service Unavailable",
        detail: "\(cause) Try again in a moment. If it lasts, look for a client that leaves "
          + "requests open, or raise the server's limit on open files."))
    response.headers["Retry-After"] = "1"
    response.headers["Connection"] = "close"
    return response
  }

  /// What `respond` returns, or else the answer for what it throws.
  @Network package init(catching respond: @Network () async throws -> Response) async {
    do {
      self = try await respond()
    } catch let problem as Problem {
      self.init(problem)
    } catch is CancellationError {
      self.init(
        Problem(
          status: 503, code: "interrupted", title: "Service Unavailable",
          detail: "The server is stopping, or the connection was closed. Try again."))
    } catch {
      Log.error("A request failed: \(error)")
      self.init(.internalError("internal_error", "The request failed. The server's log says why."))
    }
  }
}

/// Boxes the handler of an upgraded connection, so that it can be passed to a C callback.
package final class Upgrade: Sendable {
  package typealias TakeOver = @Network (_ socket: AsyncDescriptor, _ early: [UInt8]) async -> Void

  let takeOver: TakeOver
  /// A duplicate of the client's socket. It is made before the answer, which can then still be a 503.
  let socket = Locked<AsyncDescriptor?>(nil)

  fileprivate init(_ takeOver: @escaping TakeOver) { self.takeOver = takeOver }
}
