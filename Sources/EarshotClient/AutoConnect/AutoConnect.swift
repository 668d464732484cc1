extension GatewayClient {
  /// Opens a pair with every peer that runs this app, now or later, and returns the app's events.
  ///
  /// ```swift
  /// let gateway = try GatewayClient(app: "chess")
  /// for try await case .event(.sessionOpened(let pair)) in try await gateway.autoConnect() {
  ///   try await gateway.messages.send("Hello", in: pair.id)
  /// }
  /// ```
  ///
  /// It turns advertising and browsing on, invites each peer that it finds, and accepts invitations
  /// into pairs. Two peers that invite each other get one session. An invitation that fails or
  /// expires is sent again, backing off from 1 s to 60 s, and so is one after a pair has ended. A peer
  /// that has declined is not invited again, but its own invitation is accepted. Invitations into
  /// groups, and requests to join one, are left to the caller.
  ///
  /// That goes on through restarts of the gateway, and however slowly the events are read, until the
  /// returned sequence and its iterators are released. The pairs stay open afterwards, and give a later
  /// run no second `.sessionOpened`, so read `sessions.list()` once this has returned.
  ///
  /// `names` and `id` are as for `events(_:in:since:waitingUpTo:)`. The owner's client throws
  /// `app_required`.
  public func autoConnect(_ names: Set<Event.Name> = [], since id: String? = nil) async throws
    -> Events
  {
    // For the owner it would let every stranger send files.
    guard try await settings().isOfApp else {
      throw Failure(
        "app_required",
        "Only an app connects automatically. Use GatewayClient(app:), or an app's token.")
    }
    // The caller's feed opens first, so that it has every session that the connector opens.
    var updates = try await events(names, since: id)
    try await change(SettingsChange(advertising: true, browsing: true))
    updates.companion = TaskOwner { await AutoConnector(gateway: self).run() }
    return updates
  }
}
