import FoundationEssentials

extension GatewayClient {
  /// Invitations into sessions, and requests to join hosted groups, in both directions.
  public struct Invitations: Sendable {
    let api: APITransport

    /// The latest thousand since the gateway started, oldest first.
    public func list(state: Invitation.State? = nil) async throws -> [Invitation] {
      try await api.all(.get("invitations").with("state", state?.rawValue))
    }

    public func get(_ id: InvitationID) async throws -> Invitation {
      try await api.response(to: .get("invitations", id))
    }

    /// Invites a peer into a group, or else into a pair, and returns without waiting for its answer.
    ///
    /// If a pair with the peer is open already, the invitation is accepted at once and names that.
    /// So is every invitation to a LocalSend device, whose owner is asked about each send instead.
    @discardableResult
    public func send(
      to peer: some PeerReference, into group: SessionID? = nil, context: String? = nil,
      contextData: Data? = nil, timeout: Duration = .seconds(30)
    ) async throws -> Invitation {
      let wanted = NewInvitation(
        peer: peer.description, session: group?.rawValue, context: context,
        contextData: contextData, timeout: timeout / .seconds(1))
      return try await api.response(to: .post("invitations").with(json: wanted))
    }

    /// Waits until the invitation is no longer pending. Its `state` tells how it ended, so a refusal
    /// is not thrown.
    public func outcome(of id: InvitationID) async throws -> Invitation {
      try await api.outcome(of: .get("invitations", id)) { $0.state != .pending }
    }

    /// Accepts an invitation, or admits a peer that asks to join. Returns once the session can be used.
    @discardableResult
    public func accept(_ id: InvitationID) async throws -> Invitation {
      try await api.response(to: .post("invitations", id, "accept"))
    }

    /// Accepts some of the `names` in a LocalSend device's `offer`, and declines the rest.
    @discardableResult
    public func accept(_ id: InvitationID, only names: [String]) async throws -> Invitation {
      try await api.response(
        to: .post("invitations", id, "accept").with(json: Acceptance(only: names)))
    }

    @discardableResult
    public func decline(_ id: InvitationID) async throws -> Invitation {
      try await api.response(to: .post("invitations", id, "decline"))
    }

    /// Declines with up to 1,000 bytes of text, which the inviter sees as the invitation's `reason`.
    /// A 0.2.0 gateway drops the text.
    @discardableResult
    public func decline(_ id: InvitationID, reason: String) async throws -> Invitation {
      try await api.response(
        to: .post("invitations", id, "decline").with(json: Decline(reason: reason)))
    }

    /// Declines, and blocks the inviter.
    @discardableResult
    public func block(_ id: InvitationID) async throws -> Invitation {
      try await api.response(to: .post("invitations", id, "block"))
    }

    /// Takes back an invitation that this gateway sent.
    @discardableResult
    public func cancel(_ id: InvitationID) async throws -> Invitation {
      try await api.response(to: .post("invitations", id, "cancel"))
    }
  }
}
