import EarshotCurl
import EarshotSystem

/// Sends each `APIRequest` to the gateway.
struct APITransport: Sendable {
  /// The length of each long poll in `outcome`: short enough for a proxy's idle timeout.
  private static let longPollTime = Duration.seconds(30)

  let locator: GatewayLocator
  /// The app that each request names in `Earshot-App`.
  let app: AppName?
  private let http = HTTPClient()
  /// The address at which a gateway has passed `requireAppSupport`.
  private let addressWithApps = Locked<String?>(nil)

  var actsAsApp: Bool { app != nil || locator.givenToken?.hasPrefix("app-") == true }

  init(_ locator: GatewayLocator, app: AppName? = nil) {
    self.locator = locator
    self.app = app
  }

  func begin(_ request: APIRequest) async throws -> APIExchange {
    let address = try locator.address()
    try await requireAppSupport(at: address)
    return try begin(request, at: address)
  }

  /// Has the next request check for apps again, since a restart may bring another version.
  func forgetAppSupport() { addressWithApps.withLock { $0 = nil } }

  /// Gateways up to 0.2.0 ignore `Earshot-App`, and an unknown token from their own user. They would
  /// carry out an app's request as the owner's.
  private func requireAppSupport(at address: GatewayAddress) async throws {
    guard actsAsApp, addressWithApps.withLock({ $0 }) != address.description else { return }
    let own: SelfInfo = try await begin(.get("self"), at: address).response()
    if !own.isOfApp {
      guard app == nil else { throw Failure.noApps }
      // The owner may have chosen a token that looks like an app's. A gateway with apps can tell.
      do {
        _ = try await begin(.get("apps"), at: address).body()
      } catch let problem as Problem where problem.code == "unknown_route" {
        throw Failure.noApps
      }
    }
    addressWithApps.withLock { $0 = address.description }
  }

  private func begin(_ request: APIRequest, at address: GatewayAddress) throws -> APIExchange {
    var headers = request.headers.merging(address.credentialHeaders) { $1 }
    headers["User-Agent"] = "earshot/\(earshotVersion)"
    headers["Earshot-App"] = app?.text
    let httpRequest = HTTPRequest(
      request.method, to: address.origin, target: address.prefix + (try request.target()),
      headers: headers, body: request.body, timeout: request.timeout)
    return APIExchange(http: http.begin(httpRequest), address: address)
  }

  /// Sends a request, and returns once a 2xx status has arrived.
  func open(_ request: APIRequest) async throws -> APIExchange {
    let exchange = try await begin(request)
    try await exchange.expectSuccess()
    return exchange
  }

  func response<Response: Decodable>(to request: APIRequest) async throws -> Response {
    try await begin(request).response()
  }

  /// Streams the body from `next` until that returns nil. If it throws, the request is aborted, so
  /// that the gateway never takes a partial body for a whole one.
  func response<Response: Decodable>(
    to request: APIRequest, length: Int64?, sending next: () async throws -> [UInt8]?
  ) async throws -> Response {
    let exchange = try await begin(request.withStreamedBody(length: length))
    var piece: [UInt8] = []
    while try await exchange.send(piece), let following = try await next() { piece = following }
    return try await exchange.response()
  }

  /// Long-polls an object until `isSettled`.
  func outcome<Response: Decodable>(of request: APIRequest, _ isSettled: (Response) -> Bool)
    async throws
    -> Response
  {
    while true {
      let latest: Response = try await response(to: request.waiting(Self.longPollTime))
      if isSettled(latest) { return latest }
    }
  }

  /// The items of every page.
  func all<Item: Codable & Sendable & Identifiable>(_ request: APIRequest) async throws -> [Item]
  where Item.ID: TextIdentifier {
    var items: [Item] = []
    while true {
      let position = items.last.map { PageRequest.Position.after($0.id.rawValue) } ?? .start
      let page: Page<Item> = try await response(
        to: request.with(PageRequest(position, limit: Limits.pageSize.upperBound)))
      items += page.items
      guard page.more, !page.items.isEmpty else { return items }
    }
  }
}

extension SelfInfo {
  /// Whether the gateway has answered an app. Only the owner is told the downloads folder.
  package var isOfApp: Bool { downloads.isEmpty }
}
