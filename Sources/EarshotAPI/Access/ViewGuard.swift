import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime

/// Keeps each caller to its own view: the `{id}` in a path must be of its app, or of the owner.
struct ViewGuard {
  /// Returns the app that an object belongs to, or nil for the owner. Throws if it is unknown.
  private typealias Lookup = @Network (Gateway, _ id: String) async throws -> AppName?

  private static let lookups: [String: Lookup] = [
    "invitations": { try await $0.invitations.get($1).app },
    "sessions": { try $0.sessions.app(of: $1) },
    "messages": { try await $0.apps.app(of: $0.messages.get($1).session) },
    "transfers": { try await $0.apps.app(of: $0.transfers.transfer($1).session) },
    "streams": { try $0.apps.app(of: $0.streams.get($1).session) },
  ]

  let gateway: Gateway

  /// For an endpoint that apps may call too.
  func guarding(_ endpoint: Endpoint) -> Endpoint {
    guard endpoint.pattern.contains("{id}") else { return endpoint }
    let collection = String(endpoint.pattern.dropFirst().prefix { $0 != "/" })
    guard let lookup = Self.lookups[collection] else {
      preconditionFailure("nothing says whose the \(collection) are")
    }
    let kind = String(collection.dropLast())
    return Endpoint(endpoint.method, endpoint.pattern) { request in
      // A ticket was checked when it was issued.
      if request.principal != .ticketHolder {
        try await check(request, kind: kind, by: lookup)
      }
      return try await endpoint.handler(request)
    }
  }

  /// Another's ID gets the very answer that an unknown one gets.
  @Network private func check(_ request: Request, kind: String, by lookup: Lookup) async throws {
    let id = try request.parameter("id")
    do {
      if try await lookup(gateway, id) == request.app { return }
    } catch let failure as Failure where failure.kind == .notFound {
      // The handler says so itself, after whatever it checks first.
      if request.app == nil { return }
    }
    throw Failure.unknown(kind, id)
  }
}

extension Endpoint {
  var forOwnerOnly: Endpoint {
    Endpoint(method, pattern, isPublic: isPublic) { [handler] request in
      guard request.app == nil else {
        throw Problem.forbidden("owner_only", "Only the gateway's owner may do that, and no app.")
      }
      return try await handler(request)
    }
  }
}
