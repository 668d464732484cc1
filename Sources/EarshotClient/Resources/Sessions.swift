extension GatewayClient {
  /// Pairs and groups. They last until they are left, across restarts.
  public struct Sessions: Sendable {
    let api: API

    /// The open ones and the ended ones, oldest first.
    public func list() async throws -> [Session] { try await api.all(.get("sessions")) }

    public func get(_ id: SessionID) async throws -> Session {
      try await api.answer(to: .get("sessions", id))
    }

    /// Makes an empty group to invite peers into.
    public func createGroup(named name: String? = nil) async throws -> Session {
      try await api.answer(to: .post("sessions").with(json: ["name": name].compactMapValues { $0 }))
    }

    /// Ends a pair for both, or a group for this gateway alone. The history stays.
    @discardableResult
    public func leave(_ id: SessionID) async throws -> Session {
      try await api.answer(to: .post("sessions", id, "leave"))
    }

    /// Leaves the session, and erases its history.
    public func erase(_ id: SessionID) async throws {
      _ = try await api.open(.delete("sessions", id))
    }
  }
}
