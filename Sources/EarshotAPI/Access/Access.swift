import EarshotHTTP
import EarshotIO
import EarshotModels
import Glibc

/// Who may call. It decides before any route is looked up.
struct Access: Middleware {
  let tickets = Tickets()

  private let token: [UInt8]
  private let tokenFile: String
  private let allowedHosts: Set<String>
  private let trustsOwnUser: Bool

  init(_ options: APIOptions) {
    token = Array(options.token.utf8)
    tokenFile = options.tokenFile
    allowedHosts = Set(["localhost"] + options.allowedHosts.compactMap(Self.hostName))
    trustsOwnUser = !options.requireToken && options.addresses.allSatisfy(\.host.isLoopback)
  }

  @Network func respond(to request: Request, next: Handler) async throws -> Response {
    try checkHost(of: request)
    // The dashboard's files and /healthz are the same for everybody, and hold nothing private.
    let isPrivate = ["api", "metrics"].contains(request.path.first)
    guard isPrivate, !hasToken(request), !tickets.admit(request) else {
      return try await next(request)
    }
    guard !request.isFromAnotherOrigin else {
      throw Problem.forbidden(
        "foreign_origin",
        "A web page of another origin may call this gateway only with its token. "
          + "Open the dashboard at the gateway's own address.")
    }
    return isOwnUser(request) ? try await next(request) : challenge(request)
  }

  /// Whether the caller may name any file of the gateway's user, and not just those under
  /// `--send-from`. A browser may not: a flaw in a page would then reach the whole disk.
  func maySendAnyPath(_ request: Request) -> Bool { isOwnUser(request) && !request.isFromBrowser }

  private func isOwnUser(_ request: Request) -> Bool {
    trustsOwnUser && !request.isForwarded && request.localUser == geteuid()
  }

  private func hasToken(_ request: Request) -> Bool {
    request.bearerToken.map { !$0.isEmpty && secretsAreEqual(Array($0.utf8), token) } ?? false
  }

  /// A page whose own name has been pointed at this computer still sends that name.
  private func checkHost(of request: Request) throws(Problem) {
    guard let host = request.headers["Host"] else { return }
    if let name = Self.hostName(host), allowedHosts.contains(name) || IPAddress(name) != nil {
      return
    }
    throw .forbidden(
      "foreign_host",
      "This gateway does not answer to the name \(host.quoted). "
        + "Use localhost or an IP address, or start it with --allow-host and that name.")
  }

  private func challenge(_ request: Request) -> Response {
    let problem =
      if request.bearerToken != nil {
        unauthorized("wrong_token", "That is not this gateway's token.")
      } else if request.query.names.contains(Tickets.parameter) {
        unauthorized(
          "ticket_expired", "The ticket has run out, or is for something else. Ask for a new one.")
      } else {
        unauthorized("token_required", "This gateway needs its token.")
      }
    var response = Response(problem)
    response.headers["WWW-Authenticate"] = "Bearer realm=\"Earshot\""
    return response
  }

  private func unauthorized(_ code: String, _ cause: String) -> Problem {
    Problem(
      status: 401, code: code, title: "Unauthorized",
      detail: "\(cause) Send \"Authorization: Bearer TOKEN\". The token is in \(tokenFile) "
        + "on the gateway's computer, unless EARSHOT_TOKEN sets it.")
  }

  private static func hostName(_ authority: String) -> String? {
    HostAndPort(authority, defaultPort: 80).map {
      ($0.host.hasSuffix(".") ? String($0.host.dropLast()) : $0.host).lowercased()
    }
  }
}

/// What browsers and proxies say about a request, and a page cannot change.
extension Request {
  fileprivate var isFromBrowser: Bool {
    headers["Origin"] != nil || headers["Sec-Fetch-Site"] != nil
  }

  /// Another port of localhost is another origin, although a browser calls it `same-site`.
  fileprivate var isFromAnotherOrigin: Bool {
    let own = "http://\(headers["Host"] ?? "")".lowercased()
    return headers.all("Origin").contains { $0.lowercased() != own }
      || headers.all("Sec-Fetch-Site").contains { $0 != "same-origin" && $0 != "none" }
  }

  /// The socket is then a proxy's, and its owner says nothing about the caller.
  fileprivate var isForwarded: Bool {
    headers.names.lazy.map { $0.lowercased() }.contains {
      $0 == "forwarded" || $0.hasPrefix("x-forwarded-")
    }
  }
}
