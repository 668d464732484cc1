import EarshotCrypto
import EarshotModels
import EarshotRuntime
import EarshotStore

/// What callers can do with apps: register, list and delete them, and check their tokens.
@Network
package struct Apps {
  /// It starts every app's token, so that a revoked one can be told from a wrong token of the owner.
  package nonisolated static let tokenPrefix = "app-"

  package let settings: AppSettings
  let context: EngineContext
  let registry: AppRegistry
  let sessions: Sessions
  let invitations: Invitations

  /// Does nothing if the app exists.
  package func register(_ name: AppName) async throws(Failure) {
    if registry[name] == nil { try await registry.change(name, registering: true) { _ in } }
  }

  /// Registers the app if it is new, and gives it another token.
  package func addToken(_ request: NewApp) async throws(Failure) -> App {
    let origins = Set(request.origins ?? []).sorted { $0.text < $1.text }
    guard origins.count <= Limits.originsPerToken else {
      throw .invalid(
        "too_many_origins",
        "A token takes up to \(Limits.originsPerToken) origins. Make another for the rest.")
    }
    let token = Self.tokenPrefix + Base32.encode(context.runtime.randomBytes(32))
    try await registry.change(request.name, registering: true) { record throws(Failure) in
      if record.tokens.count >= Limits.tokensPerApp {
        // A page asks again whenever its browser has forgotten the token.
        guard let oldest = record.tokens.firstIndex(where: { $0.origins == origins }) else {
          throw .tooMany(
            "too_many_tokens",
            "An app has up to \(Limits.tokensPerApp) tokens. Delete it, and register it again.")
        }
        record.tokens.remove(at: oldest)
      }
      record.tokens.append(.init(digest: Self.digest(of: token), origins: origins))
    }
    var app = try await get(request.name.text)
    (app.token, app.origins) = (token, origins)
    return app
  }

  /// Oldest first.
  package func list(_ page: PageRequest) async throws(Failure) -> Page<App> {
    let all = registry.records.values.sorted { ($0.createdAt, $0.name) < ($1.createdAt, $1.name) }
    let found = try page.page(of: all.map(app), identifiedBy: \.name.text)
    return Page(items: try await counted(found.items), more: found.more)
  }

  package func get(_ name: String) async throws(Failure) -> App {
    try await counted([app(record(name))])[0]
  }

  /// It leaves and erases the app's sessions, so that whoever takes the name next finds nothing.
  /// `endingFeed` is called once its access has ended, and again after the last event about it.
  package func delete(_ text: String, endingFeed: (AppName) -> Void) async throws(Failure) {
    let name = try record(text).name
    try await registry.delete(name) { deleteRecord async throws(Failure) in
      endingFeed(name)
      defer { endingFeed(name) }
      invitations.forgetAll(of: name)
      try await sessions.eraseAll(of: name, then: deleteRecord)
    }
  }

  // MARK: Access

  /// Nil unless it is an app's token.
  package func holder(of token: String) -> (app: AppName, origins: [WebOrigin])? {
    guard token.hasPrefix(Self.tokenPrefix) else { return nil }
    let digest = Self.digest(of: token)
    return registry.records.values.lazy.compactMap { record in
      record.tokens.first { $0.digest == digest }.map { (record.name, $0.origins) }
    }.first
  }

  package func hasToken(for origin: String) -> Bool {
    registry.records.values.contains {
      $0.tokens.contains { $0.origins.map(\.text).contains(origin) }
    }
  }

  /// The app runs at least until the returned function is called.
  package func addReader(of name: AppName) throws(Failure) -> @Network () -> Void {
    try registry.addReader(of: name)
  }

  /// Nil for the owner's.
  package func app(of session: SessionID) -> AppName? { context.sessionApps[session] }

  private static func digest(of token: String) -> [UInt8] { SHA256.digest(Array(token.utf8)) }

  private func record(_ name: String) throws(Failure) -> AppRecord {
    guard let record = (try? AppName(name)).flatMap({ registry.records[$0] }) else {
      throw .unknownApp(name)
    }
    return record
  }

  private func app(_ record: AppRecord) -> App {
    App(
      name: record.name,
      origins: Set(record.tokens.flatMap(\.origins)).sorted { $0.text < $1.text },
      running: registry.isRunning(record.name), createdAt: record.createdAt, sessions: 0,
      messages: 0, transfers: 0)
  }

  private func counted(_ apps: [App]) async throws(Failure) -> [App] {
    try await context.database.read { connection in
      try apps.map { uncounted in
        var app = uncounted
        let own: SQL = "SELECT id FROM sessions WHERE app = \(app.name)"
        func count(_ rows: SQL) throws -> Int {
          try connection.value("SELECT count(*) FROM \(rows)") ?? 0
        }
        app.sessions = try count("(\(own))")
        app.messages = try count("messages WHERE session IN (\(own))")
        app.transfers = try count("transfers WHERE session IN (\(own))")
        return app
      }
    }
  }
}
