import EarshotCurl
import EarshotJSON

/// Carries calls to the gateway.
struct API: Sendable {
  /// A wait with no end is made of many of these, each too short for a proxy to tire of it.
  private static let waitingStep = Duration.seconds(30)

  let location: Location
  private let http = HTTPClient()

  init(_ location: Location) { self.location = location }

  func begin(_ call: Call) throws -> Exchange {
    let address = try location.address()
    var headers = call.headers
    headers["User-Agent"] = "earshot/\(earshotVersion)"
    headers["Authorization"] = address.token.map { "Bearer \($0)" }
    let request = HTTPRequest(
      call.method, to: address.origin, target: address.prefix + (try call.target()),
      headers: headers, body: call.body, patience: call.patience)
    return Exchange(http: http.begin(request), address: address)
  }

  /// Makes a call, and returns once its answer has begun with a success.
  func open(_ call: Call) async throws -> Exchange {
    let exchange = try begin(call)
    try await exchange.expectSuccess()
    return exchange
  }

  func answer<Answer: Decodable>(to call: Call) async throws -> Answer {
    try await begin(call).answer()
  }

  /// Sends each piece that `next` gives, until it gives nil. If it throws, the request breaks off,
  /// so that the gateway never takes a part for the whole.
  func answer<Answer: Decodable>(
    to call: Call, length: Int64?, sending next: () async throws -> [UInt8]?
  ) async throws -> Answer {
    let exchange = try begin(call.withStreamedBody(length: length))
    var piece: [UInt8] = []
    while try await exchange.send(piece), let following = try await next() { piece = following }
    return try await exchange.answer()
  }

  /// Reads an object until it is settled.
  func outcome<Answer: Decodable>(of call: Call, _ isSettled: (Answer) -> Bool) async throws
    -> Answer
  {
    while true {
      let latest: Answer = try await answer(to: call.waiting(Self.waitingStep))
      if isSettled(latest) { return latest }
    }
  }

  /// The items of every page.
  func all<Item: Codable & Sendable & Identifiable>(_ call: Call) async throws -> [Item]
  where Item.ID: TextIdentifier {
    var items: [Item] = []
    while true {
      let position = items.last.map { PageRequest.Position.after($0.id.rawValue) } ?? .start
      let page: Page<Item> = try await answer(
        to: call.with(PageRequest(position, limit: Limits.pageSize.upperBound)))
      items += page.items
      guard page.more, !page.items.isEmpty else { return items }
    }
  }
}
