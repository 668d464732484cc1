import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime

/// All that the guest listener serves. Every path starts with a link's secret.
@Network
struct GuestSite {
  let context: DriverContext
  let links: LiveLinks
  let guests: GuestRegistry
  let inbox: DeviceInbox
  let publicFolder: String?

  var handler: Handler {
    let endpoints =
      ChatRoutes(context: context, guests: guests, inbox: inbox).endpoints
      + UploadRoutes(context: context, guests: guests).endpoints
      + DownloadRoutes(context: context, guests: guests).endpoints
    let files = StaticFiles(in: publicFolder, reader: context.runtime.worker(named: "guest-page"))
    let router = Router(endpoints.map { $0.prefixed(by: "/{secret}") }) { request in
      try await Self.page(for: request, from: files)
    }
    let steps: [any Middleware] = [
      SecurityHeaders(), SecretCheck(links: links, guests: guests, runtime: context.runtime),
      FailureResponder(), Preconditions(),
    ]
    return steps.chained(to: router.respond)
  }

  private static func page(for request: Request, from files: StaticFiles) async throws -> Response {
    let path = Array(request.path.dropFirst())
    if path.isEmpty, !request.hasTrailingSlash {
      // The page's own URLs are relative to the slash.
      return Response(status: 308, headers: ["Location": "/\(request.path[0])/"])
    }
    let isOfPage =
      path.isEmpty || path == ["icon.svg"]
      || path.count == 2 && ["guest", "interface"].contains(path[0])
    guard isOfPage, request.method == .get || request.method == .head,
      let file = await files.response(for: path.isEmpty ? ["guest", "index.html"] : path)
    else { throw Problem.notFound("unknown_route", "There is nothing at this path.") }
    return file
  }
}

extension Request {
  /// The link whose secret the path starts with.
  var link: LiveLink {
    guard let link = attachment as? LiveLink else { preconditionFailure("SecretCheck has not run") }
    return link
  }
}

extension GuestRegistry {
  /// The guest whose token the request bears.
  func caller(of request: Request) throws(Problem) -> Guest {
    guard let guest = request.bearerToken.flatMap({ guest(holding: Secret($0), of: request.link) })
    else {
      throw Problem(
        status: 401, code: "unknown_guest", title: "Unauthorized",
        detail: "This browser is not known here. Open the link, and ask to join.")
    }
    return guest
  }

  /// A handler for guests who have been let in.
  func admitted(
    _ handle: @escaping @Network (Request, Guest, _ pair: SessionID) async throws -> Response
  )
    -> Handler
  {
    { [self] request in
      let guest = try caller(of: request)
      guard guest.state == .accepted, let pair = guest.pair else {
        throw Problem.forbidden("not_admitted", "The owner of the computer has not let you in.")
      }
      return try await guest.keepPresent { try await handle(request, guest, pair) }
    }
  }
}
