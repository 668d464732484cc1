import EarshotEngine
import EarshotHTTP
import EarshotIO
import EarshotModels

/// Either end of a stream may be idle for as long as it likes, so neither request times out.
struct StreamResource {
  let gateway: Gateway

  var endpoints: [Endpoint] {
    [
      Endpoint(.put, "/sessions/{id}/streams/{name}", write),
      Endpoint(.get, "/sessions/{id}/streams/{name}", readNext),
      Endpoint(.get, "/streams") { try .json(gateway.streams.list($0.query.page())) },
      Endpoint(.get, "/streams/{id}") { try .json(gateway.streams.get($0.parameter("id"))) },
      Endpoint(.get, "/streams/{id}/content", read),
      Endpoint(.post, "/streams/{id}/cancel") {
        try .json(gateway.streams.cancel($0.parameter("id")))
      },
    ]
  }

  @Network private func write(_ request: Request) async throws -> Response {
    request.disableIdleTimeout()
    // The stream keeps each piece, so the next needs new storage, which is best made at its size.
    let usualSize = Locked(0)
    let stream = try await gateway.streams.send(
      named: request.parameter("name"), in: request.parameter("id"), to: request.query.recipients()
    ) {
      var piece: [UInt8] = []
      piece.reserveCapacity(usualSize.withLock { $0 })
      defer { usualSize.withLock { $0 = piece.count } }
      return try await request.body.read(into: &piece) ? piece : nil
    }
    return try .json(stream)
  }

  @Network private func read(_ request: Request) async throws -> Response {
    let stream = try gateway.streams.get(request.parameter("id"))
    return try await content(for: request) { try gateway.streams.read(stream.id.rawValue) }
  }

  @Network private func readNext(_ request: Request) async throws -> Response {
    // A reader that is started first would otherwise pipe a 404 into its program.
    let limit = try request.query.wait(byDefault: .seconds(60))
    let session = try gateway.sessions.get(request.parameter("id"))
    return try await content(for: request) {
      try await gateway.streams.readNext(
        named: request.parameter("name"), in: session.id.rawValue, waiting: limit)
    }
  }

  /// A stream has one reader, and HEAD must not use it up.
  @Network private func content(
    for request: Request, from claim: @Network () async throws -> StreamReader
  ) async throws -> Response {
    request.disableIdleTimeout()
    let reader = request.method == .head ? nil : try await claim()
    var response = Response(
      headers: ["Content-Type": "application/octet-stream", "X-Accel-Buffering": "no"],
      body: .produced(length: nil) { writer in
        while let piece = try await reader?.next() { try await writer.write(piece) }
      })
    response.headers["Content-Location"] = reader.map {
      "\(apiPrefix)/streams/\($0.stream.id)/content"
    }
    return response
  }
}
