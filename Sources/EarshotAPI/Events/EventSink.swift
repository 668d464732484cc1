import EarshotHTTP
import EarshotRuntime

/// Where a `Subscription` writes: a response of server-sent events, or a WebSocket.
@Network
protocol EventSink: Sendable {
  /// Returns once `write` would not have to wait. Both throw once the reader has left.
  func waitForRoom() async throws
  func write(_ event: EncodedEvent) async throws
  func writeHeartbeat() async throws
}

extension ResponseWriter: EventSink {
  func write(_ event: EncodedEvent) async throws { try await write(event.serverSent) }
  func writeHeartbeat() async throws { try await write(ServerSentEvent.heartbeat) }
}
