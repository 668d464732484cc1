import EarshotIO

/// A step that every request passes: it answers by itself, or asks `next` and may change the answer.
package protocol Middleware: Sendable {
  @Network func respond(to request: Request, next: Handler) async throws -> Response
}

extension [any Middleware] {
  /// A handler that passes each request through these steps in order, and then to `last`.
  package func leading(to last: @escaping Handler) -> Handler {
    reversed().reduce(last) { next, step in
      { request in try await step.respond(to: request, next: next) }
    }
  }
}
