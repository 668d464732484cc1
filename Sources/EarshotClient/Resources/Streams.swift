import FoundationEssentials

extension GatewayClient {
  /// Live bytes from one writer to one reader. They are never stored, and a slow reader slows the
  /// writer down.
  public struct Streams: Sendable {
    let api: APITransport

    /// Streams `content` to a member, and returns once its reader has had all of it.
    ///
    /// `recipient` may be left out if there is only one. If `content` throws, so does the reader.
    /// A break is noticed with the next piece, so idle content may give an empty one now and then.
    @discardableResult
    public func write(
      _ content: some AsyncSequence<Data, some Error>, named name: String, in session: SessionID,
      to recipient: PeerID? = nil
    ) async throws -> ByteStream {
      var pieces = content.makeAsyncIterator()
      let request = APIRequest.put("sessions", session, "streams", name).with("to", recipient)
      return try await api.response(to: request, length: nil) {
        try await pieces.next(isolation: #isolation).map(Array.init)
      }
    }

    /// Reads the next incoming stream of that name. The reader may come first, and waits for it.
    public func read(named name: String, in session: SessionID) async throws -> Bytes {
      let request = APIRequest.get("sessions", session, "streams", name).waiting(.seconds(30))
      while true {
        do {
          return Bytes(exchange: try await api.open(request.with(timeout: nil)))
        } catch {
          guard (error as? Problem)?.code == "unknown_stream" else { throw error }
        }
      }
    }

    /// Reads the incoming stream that a `streamOpened` event has announced.
    public func read(_ id: StreamID) async throws -> Bytes {
      Bytes(exchange: try await api.open(.get("streams", id, "content").with(timeout: nil)))
    }

    /// The latest thousand since the gateway started, ended ones included.
    public func list() async throws -> [ByteStream] { try await api.all(.get("streams")) }

    public func get(_ id: StreamID) async throws -> ByteStream {
      try await api.response(to: .get("streams", id))
    }

    /// Breaks the stream off, from either end.
    @discardableResult
    public func cancel(_ id: StreamID) async throws -> ByteStream {
      try await api.response(to: .post("streams", id, "cancel"))
    }
  }
}
