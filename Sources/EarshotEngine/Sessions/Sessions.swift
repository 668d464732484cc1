import EarshotDomain
import EarshotModels
import EarshotRuntime

/// What callers can do with pairs and groups.
@Network
package struct Sessions {
  let context: EngineContext
  let registry: SessionRegistry
  let apps: AppRegistry
  package let hostedGroups: HostedGroups
  let deadlines: DeadlineScheduler
  let drivers: Drivers
  let transfers: TransferStore
  let kept: KeptContent
  let eraser: Eraser
  let expiry: HistoryExpiry

  package func createGroup(_ request: NewGroup, for app: AppName? = nil) async throws -> Session {
    if let app { _ = try apps.record(app) }
    let name = try request.name.map(DisplayName.init(typed:))
    let hosting = try hostedGroups.hosting(askedFor: request, app: app)
    return try await registry.saved(
      drivers.primary.createGroup(
        named: name, hosting: hosting, history: request.history ?? .own, for: app))
  }

  package func list(_ page: PageRequest, state: Session.State? = nil, for app: AppName? = nil)
    throws(Failure) -> Page<Session>
  {
    try page.page(of: registry.store.all.filter { $0.app == app }.map(registry.session)) {
      state == nil || $0.state == state
    }
  }

  package func get(_ id: String) throws(Failure) -> Session {
    registry.session(try registry.record(id))
  }

  /// Nil for the owner's.
  package func app(of id: String) throws(Failure) -> AppName? { try registry.record(id).app }

  package func change(_ text: String, _ change: SessionChange) async throws(Failure) -> Session {
    let record = try registry.record(text)
    guard let seconds = change.keepSeconds else {
      return try await hostedGroups.change(text, change)
    }
    try HistoryExpiry.check(seconds, for: record)
    _ = try await hostedGroups.change(text, change)
    try await expiry.setKeepSeconds(seconds, of: record.id)
    let session = try get(text)
    context.emit(.sessionUpdated(session))
    return session
  }

  package func leave(_ text: String) async throws(Failure) -> Session {
    let id = try registry.record(text).id
    leave(id)
    return try await registry.saved(id)
  }

  package func erase(_ text: String) async throws(Failure) {
    let id = try registry.record(text).id
    try await eraser.erase { () async throws(Failure) in try await delete(id) }
  }

  /// Leaves and erases the app's sessions. What `deleteMore` deletes is purged with them.
  func eraseAll(of app: AppName, then deleteMore: () async throws(Failure) -> Void)
    async throws(Failure)
  {
    for record in registry.store.all where record.app == app { leave(record.id) }
    try await eraser.erase { () async throws(Failure) in
      while let record = registry.store.all.first(where: { $0.app == app }) {
        try await delete(record.id)
      }
      try await deleteMore()
    }
  }

  private func delete(_ id: SessionID) async throws(Failure) {
    let unfinished = transfers.all { $0.session == id }
    leave(id)
    var last = try get(id.rawValue)
    // Its event stays in the feed, so that must hold nothing which people wrote.
    last.name = nil
    // Unfinished work fails first, while it still has records, so that callers get its events.
    deadlines.apply(.now(for: nil, in: id, cause: .sessionLeft))
    await deadlines.check()
    try await eraser.deleteHistory(of: id)
    try await registry.store.erase(id)
    context.report(.sessionErased(id))
    context.emit(.sessionDeleted(last))
    await eraser.waitForCleanUp {
      await kept.drop { $0.session == id }
      for transfer in unfinished { await transfer.work?.value }
    }
  }

  /// Fails unfinished work with a peer that has been blocked, and leaves each pair with it.
  func cutOff(_ peer: PeerID) {
    registry.drainAllSessions(with: peer)
    for id in registry.sessions(with: peer) where registry.store[id]?.kind == .pair { leave(id) }
  }

  private func leave(_ id: SessionID) { for driver in drivers.all { driver.leave(id) } }
}
