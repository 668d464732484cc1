import EarshotIO

/// Makes HTTP requests, any number at once, and keeps a few connections open between them.
package final class HTTPClient: Sendable {
  private static let idleLimit = 8

  private let idle = Locked<[RequestDriver]>([])

  package init() {}

  /// Nothing is sent until the exchange is first awaited.
  package func begin(_ request: HTTPRequest) -> HTTPExchange {
    let kept = idle.withLock { idle in
      idle.removeAll { $0.origin != request.origin }
      return idle.popLast()
    }
    let driver = kept ?? RequestDriver(to: request.origin)
    driver.begin(request)
    return HTTPExchange(driver, patience: request.patience) { [idle] driver in
      idle.withLock { if $0.count < Self.idleLimit { $0.append(driver) } }
    }
  }
}

/// One request and its answer, for one task at a time. Releasing it early breaks the connection.
///
/// Each call throws a `CurlError`, a `TimeoutError` or a `CancellationError`.
package final class HTTPExchange: Sendable {
  private let driver: RequestDriver
  private let patience: Duration?
  private let recycle: @Sendable (RequestDriver) -> Void

  init(
    _ driver: RequestDriver, patience: Duration?,
    recycle: @escaping @Sendable (RequestDriver) -> Void
  ) {
    self.driver = driver
    self.patience = patience
    self.recycle = recycle
  }

  deinit { if driver.hasSucceeded { recycle(driver) } }

  /// Sends a piece of a streamed body. False means that the server has answered without the rest.
  ///
  /// With no bytes, it waits until the server is ready for some, and looks whether it has answered.
  package func send(_ bytes: [UInt8]) async throws -> Bool {
    try await driver.advance(within: patience) {
      $0.outgoing = bytes[...]
    } until: {
      $0.status != nil || $0.outgoing.isEmpty && $0.isStarved
    } then: {
      $0.status == nil
    }
  }

  /// Ends the request's body, and waits for the answer to begin.
  package func status() async throws -> Int {
    try await driver.advance(within: patience) {
      $0.hasSentAll = true
    } until: {
      $0.status != nil
    } then: {
      $0.status ?? 0
    }
  }

  /// The next piece of the answer's body; nil at its proper end. Nothing is read ahead.
  package func read() async throws -> [UInt8]? {
    try await driver.advance(within: patience) { _ in
    } until: {
      !$0.incoming.isEmpty
    } then: { traffic in
      defer { traffic.incoming = [] }
      return traffic.incoming.isEmpty ? nil : traffic.incoming
    }
  }
}
