extension GatewayClient {
  /// Pairs and groups. They last until they are left, across restarts.
  public struct Sessions: Sendable {
    let api: APITransport

    /// The open ones and the ended ones, oldest first.
    public func list() async throws -> [Session] { try await api.all(.get("sessions")) }

    public func get(_ id: SessionID) async throws -> Session {
      try await api.response(to: .get("sessions", id))
    }

    /// Makes an empty group to invite peers into.
    public func createGroup(named name: String? = nil) async throws -> Session {
      try await createGroup(NewGroup(name: name))
    }

    /// Makes an empty group, which may be hosted by this gateway, or share its history.
    ///
    /// A request to join arrives as `.invitationReceived`, and is answered like an invitation.
    public func createGroup(_ group: NewGroup) async throws -> Session {
      try await requiringGroupSupport {
        try await api.response(to: .post("sessions").with(json: group))
      }
    }

    /// Changes how a group that this gateway hosts is joined, or whom its members can address; or
    /// how long any session keeps its history here.
    @discardableResult
    public func change(_ id: SessionID, _ change: SessionChange) async throws -> Session {
      let request = try APIRequest.patch("sessions", id).with(json: change).with(timeout: nil)
      guard change.keepSeconds == nil else { return try await api.response(to: request) }
      return try await requiringGroupSupport { try await api.response(to: request) }
    }

    /// Removes a member from a group that this gateway hosts. Its session ends with `removed`.
    public func remove(_ member: some PeerReference, from id: SessionID) async throws {
      _ = try await requiringGroupSupport {
        try await api.open(.delete("sessions", id, "members", member))
      }
    }

    /// Ends a pair for both, or a group for this gateway alone. A group that it hosts ends for all.
    /// The history stays.
    @discardableResult
    public func leave(_ id: SessionID) async throws -> Session {
      try await api.response(to: .post("sessions", id, "leave"))
    }

    /// Leaves the session, and erases its history.
    public func erase(_ id: SessionID) async throws {
      _ = try await api.open(.delete("sessions", id))
    }
  }
}
