/// What to ask of a web server.
package struct HTTPRequest: Sendable {
  package enum Body: Sendable {
    case none
    case whole([UInt8])
    /// Sent piece by piece through the exchange; chunked unless its length is known.
    case streamed(length: Int64?)
  }

  package var method: String
  package var origin: Origin
  /// The path and the query. Like the headers it goes out as it is, so the caller has checked it.
  package var target: String
  package var headers: [String: String]
  package var body: Body
  /// How long the server may keep one step of the exchange waiting; nil for ever.
  package var patience: Duration?

  package init(
    _ method: String, to origin: Origin, target: String, headers: [String: String] = [:],
    body: Body = .none, patience: Duration? = nil
  ) {
    self.method = method
    self.origin = origin
    self.target = target
    self.headers = headers
    self.body = body
    self.patience = patience
  }

  /// Whether carrying it out twice does no more than once.
  var isRepeatable: Bool {
    !["POST", "PATCH"].contains(method) || headers["Idempotency-Key"] != nil
  }
}
