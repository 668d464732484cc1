extension GatewayClient {
  /// Other gateways, and phones. A peer is named by its ID, the first six or more characters of that,
  /// or its display name. Anyone can take any name, so keep the ID of a peer that matters.
  ///
  /// A phone's `protocol` is `.browser` or `.localSend`, and its `can` says what it does.
  public struct Peers: Sendable {
    let api: APITransport

    /// Those that are in sight, share an open session, or are trusted or blocked.
    public func list() async throws -> [Peer] { try await api.all(.get("peers")) }

    public func get(_ peer: some PeerReference) async throws -> Peer {
      try await api.response(to: .get("peers", peer))
    }

    /// Meets the gateway whose peer port is at `host:port`, and remembers the address.
    @discardableResult
    public func add(address: String) async throws -> Peer {
      try await api.response(to: .post("peers").with(json: ["address": address]))
    }

    /// Trusts or blocks a peer, or stops doing so.
    @discardableResult
    public func change(_ peer: some PeerReference, _ change: PeerChange) async throws -> Peer {
      try await api.response(to: .patch("peers", peer).with(json: change))
    }

    /// Drops trust, a block and a remembered address. Sessions go on.
    public func forget(_ peer: some PeerReference) async throws {
      _ = try await api.open(.delete("peers", peer))
    }
  }
}

/// What names a peer: a `PeerID`, or a `String` that holds an ID, its start, or a display name.
public protocol PeerReference: CustomStringConvertible, Sendable {}

extension PeerID: PeerReference {}
extension String: PeerReference {}
