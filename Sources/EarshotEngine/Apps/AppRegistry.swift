import EarshotModels
import EarshotRuntime
import EarshotStore

/// The apps that this gateway knows: their settings and tokens, and which of them run.
@Network
package final class AppRegistry {
  /// How long an app still runs after its last reader has left, so that a page can reload.
  private static let lingerTime = Duration.seconds(5)

  @Network private final class Run {
    var readers = 0
    let linger: OneShotTimer

    init(_ runtime: Runtime) { linger = OneShotTimer(runtime) }
  }

  private(set) var records: [AppName: AppRecord] = [:]
  private let context: EngineContext
  private let settings: Settings
  private var runs: [AppName: Run] = [:]
  private var beingDeleted: Set<AppName> = []
  /// Changes take turns, since each starts from what the one before has saved.
  private var isChanging = false
  private let turn: Waiters<Bool>

  init(_ context: EngineContext, settings: Settings) async throws(Failure) {
    self.context = context
    self.settings = settings
    turn = Waiters(context.runtime)
    for record in try await context.database.read(AppRecord.all) { records[record.name] = record }
  }

  /// Nil from the moment that its deletion begins.
  subscript(name: AppName) -> AppRecord? { beingDeleted.contains(name) ? nil : records[name] }

  func record(_ name: AppName) throws(Failure) -> AppRecord {
    guard let record = self[name] else { throw .unknownApp(name.text) }
    return record
  }

  // MARK: Running

  func isRunning(_ name: AppName) -> Bool { runs[name] != nil }

  /// The running apps that advertise, with their info. None while the owner does not advertise.
  package var advertised: [AppName: DiscoveryInfo] {
    guard settings.current.advertising else { return [:] }
    return records.filter { $0.value.advertising && isRunning($0.key) }.mapValues(\.info)
  }

  /// The apps that browse. Browsing makes links, which reveal this gateway, so while the owner does
  /// not advertise, only running apps count.
  var browsing: Set<AppName> {
    Set(
      records.keys.filter {
        self[$0]?.browsing == true && (settings.current.advertising || isRunning($0))
      })
  }

  /// Whether discovery is needed even if the owner does not browse.
  package var needsDiscovery: Bool { browsing.contains(where: isRunning) }

  /// Counts a feed or socket of the app, until the returned function is called.
  func addReader(of name: AppName) throws(Failure) -> @Network () -> Void {
    _ = try record(name)
    let run = runs[name] ?? Run(context.runtime)
    run.readers += 1
    run.linger.cancel()
    if runs.updateValue(run, forKey: name) == nil { context.report(.appsChanged) }
    return { [self] in
      run.readers -= 1
      guard run.readers == 0, runs[name] === run else { return }
      run.linger.set(after: Self.lingerTime) { [weak self] in self?.stop(name) }
    }
  }

  private func stop(_ name: AppName) {
    runs.removeValue(forKey: name)?.linger.cancel()
    context.report(.appsChanged)
  }

  // MARK: Changing

  /// Saves what `edit` makes of the record. With `registering`, a missing one is made first.
  func change(
    _ name: AppName, registering: Bool = false, _ edit: (inout AppRecord) throws(Failure) -> Void
  ) async throws(Failure) {
    try await takeTurn { registering && beingDeleted.contains(name) }
    defer { endTurn() }
    let isNew = registering && records[name] == nil
    guard !isNew || records.count < Limits.apps else {
      throw .tooMany(
        "too_many_apps", "A gateway holds up to \(Limits.apps) apps. Delete one that is not needed."
      )
    }
    var record = try isNew ? AppRecord(name: name, createdAt: context.runtime.date) : record(name)
    try edit(&record)
    try await context.database.write(record.save)
    records[name] = record
    context.report(.appsChanged)
  }

  /// The tokens go first and the record last. So after a crash or an error the app has no access,
  /// and is still listed with whatever is left of it. `erase` deletes what the app owns, and then
  /// calls `deleteRecord`.
  func delete(
    _ name: AppName,
    erasing erase: (_ deleteRecord: () async throws(Failure) -> Void) async throws(Failure) -> Void
  )
    async throws(Failure)
  {
    try await takeTurn { beingDeleted.contains(name) }
    guard var record = records[name] else {
      endTurn()
      throw .unknownApp(name.text)
    }
    beingDeleted.insert(name)
    endTurn()
    stop(name)
    defer {
      beingDeleted.remove(name)
      turn.wake(true)
      context.report(.appsChanged)
    }
    record.tokens = []
    records[name] = record
    context.retries.write("the end of an app's tokens") {
      try $0.run("DELETE FROM app_tokens WHERE app = \(name)")
    } then: { _ in
    }
    try await erase { () async throws(Failure) in
      try await context.database.write {
        try AppRecord.delete(name, in: $0)
        try IdempotencyKey.deleteAll(of: name, in: $0)
      }
      records[name] = nil
    }
  }

  private func takeTurn(while mustWait: () -> Bool) async throws(Failure) {
    await turn.wait(for: true, atMost: .seconds(60)) { !isChanging && !mustWait() }
    guard !isChanging, !mustWait() else {
      throw Failure("app_busy", "An app is still being changed or deleted. Try again.")
    }
    isChanging = true
  }

  private func endTurn() {
    isChanging = false
    turn.wake(true)
  }
}

extension Failure {
  static func unknownApp(_ name: String) -> Failure {
    .notFound("unknown_app", "There is no app \(name.quoted) here. Check the list of apps.")
  }
}
