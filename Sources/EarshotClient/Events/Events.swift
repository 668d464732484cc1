import EarshotSystem

extension GatewayClient {
  /// What the event feed gives. Later versions may add cases, so a `switch` needs a `default`.
  public enum Update: Hashable, Sendable {
    case event(Event)
    /// Events were missed, as after a restart of the gateway. Received messages and settled transfers
    /// have been replayed; for the rest, read the lists again.
    case reset
    /// The gateway cannot be reached, or is overloaded. The feed keeps trying.
    case interrupted
    /// The gateway is back. What happened meanwhile follows, and `reset` if that is not all.
    case resumed
  }

  /// The event feed. It reconnects by itself, and goes on from where it was.
  ///
  /// It ends when its task is cancelled, and throws only if the gateway refuses it. Events and
  /// fields that this version does not know are skipped, and an event that it cannot decode becomes
  /// `reset`.
  public struct Events: AsyncSequence, Sendable {
    public struct AsyncIterator: AsyncIteratorProtocol {
      fileprivate var reader: ReconnectingFeed
      fileprivate let companion: TaskOwner?

      /// The place of the update that `next` returned last. Keep it, and `events(since:)` goes on
      /// from there in a later run of the program.
      public var lastEventID: String? { reader.lastID }

      @concurrent public mutating func next() async throws -> Update? {
        try await next(isolation: nil)
      }

      public mutating func next(isolation: isolated (any Actor)?) async throws -> Update? {
        do { return try await reader.next() } catch is CancellationError { return nil }
      }
    }

    /// The first iterator gets the connection. Any other asks for a replay from the same place.
    private let start: Locked<ReconnectingFeed>
    /// Work that goes on for as long as this sequence or one of its iterators exists.
    var companion: TaskOwner?

    init(_ reader: ReconnectingFeed) { start = Locked(reader) }

    public func makeAsyncIterator() -> AsyncIterator {
      start.withLock { reader in
        defer { reader.disconnect() }
        return AsyncIterator(reader: reader, companion: companion)
      }
    }
  }
}
