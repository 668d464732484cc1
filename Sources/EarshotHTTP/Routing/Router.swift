import EarshotIO
import EarshotModels

/// A method, a path such as `/peers/{peer}`, and what answers them.
package struct Endpoint: Sendable {
  package let method: Method
  package let pattern: String
  package let handler: Handler

  private let segments: [Segment]

  private enum Segment {
    case literal([UInt8])
    case placeholder(String)
  }

  package init(_ method: Method, _ pattern: String, _ handler: @escaping Handler) {
    self.method = method
    self.pattern = pattern
    self.handler = handler
    segments = pattern.split(separator: "/").map {
      $0.hasPrefix("{") ? .placeholder(String($0.dropFirst().dropLast())) : .literal(Array($0.utf8))
    }
  }

  package func prefixed(by prefix: String) -> Endpoint {
    Endpoint(method, prefix + pattern, handler)
  }

  /// What the placeholders stand for, if `path` fits the pattern.
  fileprivate func match(_ path: [[UInt8]]) -> [String: [UInt8]]? {
    guard path.count == segments.count else { return nil }
    var parameters: [String: [UInt8]] = [:]
    for (segment, given) in zip(segments, path) {
      switch segment {
      case .literal(let wanted): guard given == wanted else { return nil }
      case .placeholder(let name): parameters[name] = given
      }
    }
    return parameters
  }
}

/// Gives a request to the first endpoint that fits it. One for GET answers HEAD too.
package struct Router: Sendable {
  package let endpoints: [Endpoint]

  package init(_ endpoints: [Endpoint]) { self.endpoints = endpoints }

  @Network package func respond(to request: Request) async throws -> Response {
    var allowed: [Method] = []
    for endpoint in endpoints {
      guard let parameters = endpoint.match(request.pathBytes) else { continue }
      let methods = endpoint.method == .get ? [.get, .head] : [endpoint.method]
      if methods.contains(request.method) {
        var request = request
        request.parameters = parameters
        return try await endpoint.handler(request)
      }
      allowed += methods
    }
    guard !allowed.isEmpty else { throw Problem.unknownPath(of: request) }
    return .methodNotAllowed(for: request, allowed: allowed)
  }
}

extension Problem {
  package static func unknownPath(of request: Request) -> Problem {
    .notFound("unknown_route", "There is nothing at \(request.quotedPath). Check the path.")
  }
}

extension Response {
  package static func methodNotAllowed(for request: Request, allowed: [Method]) -> Response {
    let list = allowed.map(\.description).joined(separator: ", ")
    var response = Response(
      Problem(
        status: 405, code: "method_not_allowed", title: "Method Not Allowed",
        detail: "\(request.quotedPath) does not take \(request.method.description.quoted). "
          + "Use one of: \(list)."))
    response.headers["Allow"] = list
    return response
  }
}

extension Request {
  fileprivate var quotedPath: String { ("/" + path.joined(separator: "/")).quoted }
}
