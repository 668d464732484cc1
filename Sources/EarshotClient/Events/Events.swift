import EarshotIO

extension GatewayClient {
  /// What the event feed gives. Later versions may add cases, so a `switch` needs a `default`.
  public enum Update: Hashable, Sendable {
    case event(Event)
    /// Events were missed and cannot be had, as after a restart of the gateway. Read the lists again.
    case reset
    /// The gateway cannot be reached, or is overloaded. The feed keeps trying.
    case interrupted
    /// The gateway is back. What happened meanwhile follows, or else `reset`.
    case resumed
  }

  /// The event feed. It reconnects by itself, and goes on from where it was.
  ///
  /// It ends when its task is cancelled, and throws only if the gateway refuses it. Events that this
  /// version does not know are skipped.
  public struct Events: AsyncSequence, Sendable {
    public struct AsyncIterator: AsyncIteratorProtocol {
      fileprivate var reader: FeedReader

      @concurrent public mutating func next() async throws -> Update? {
        try await next(isolation: nil)
      }

      public mutating func next(isolation: isolated (any Actor)?) async throws -> Update? {
        do { return try await reader.next() } catch is CancellationError { return nil }
      }
    }

    /// The first iterator gets the connection. Any other asks for a replay from the same place.
    private let start: Locked<FeedReader>

    init(api: API, call: Call) async throws {
      start = Locked(try await FeedReader(api: api, call: call))
    }

    public func makeAsyncIterator() -> AsyncIterator {
      start.withLock { reader in
        defer { reader.disconnect() }
        return AsyncIterator(reader: reader)
      }
    }
  }
}
