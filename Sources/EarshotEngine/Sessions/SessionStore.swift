import EarshotModels
import EarshotRuntime
import EarshotStore

/// The records of all sessions, open and ended, in memory and in the database.
@Network
final class SessionStore {
  private(set) var open: Set<SessionID> = []
  /// As they are on disk. They are no part of a record, which starts anew when a group is joined again.
  private(set) var retentions: [SessionID: Retention]

  private let context: EngineContext
  private var records: [SessionID: SessionRecord] = [:]
  private var order: [SessionID] = []
  /// Each session's uncommitted driver write. `number` keeps an older commit from clearing a newer one.
  private var driverRows: [SessionID: (number: Int, write: Database.Work<Void>)] = [:]
  private var lastNumber = 0
  /// A change that comes while a session's rows are being deleted must not bring them back.
  private var beingErased: Set<SessionID> = []

  init(_ context: EngineContext) async throws(Failure) {
    self.context = context
    retentions = try await context.database.read { try RetentionTable(connection: $0).all() }
    for record in try await context.database.read(SessionRecord.all) { put(record) }
  }

  /// Oldest first.
  var all: [SessionRecord] { order.compactMap { records[$0] } }

  subscript(id: SessionID) -> SessionRecord? { records[id] }

  /// Adds the record, or replaces the one with its ID, in memory only.
  func put(_ record: SessionRecord) {
    context.sessionApps[record.id] = record.app
    if records.updateValue(record, forKey: record.id) == nil { order.append(record.id) }
    if record.end == nil { open.insert(record.id) } else { open.remove(record.id) }
  }

  /// In memory only.
  func changeRetention(of id: SessionID, _ change: (inout Retention) -> Void) {
    if records[id] != nil { change(&retentions[id, default: Retention()]) }
  }

  /// `rows` go into the same commit, so that no crash leaves them at odds with the record.
  func save(
    _ id: SessionID, with rows: Database.Work<Void>? = nil,
    then report: @escaping @Network (Result<Void, Failure>) -> Void = { _ in }
  ) {
    guard let record = records[id] else { return report(.success(())) }
    lastNumber += 1
    if let rows { driverRows[id] = (lastNumber, rows) }
    guard !beingErased.contains(id) else { return report(.success(())) }
    let pending = driverRows[id]
    context.database.write {
      try record.save(in: $0)
      try pending?.write($0)
    } then: { [self] result in
      if case .success = result, driverRows[id]?.number == pending?.number { driverRows[id] = nil }
      context.retries.retryIfRefused(result, saving: "the session \(id)") { self.save(id) }
      report(result)
    }
  }

  /// Its messages, transfers and driver's rows go with it.
  func erase(_ id: SessionID) async throws(Failure) {
    beingErased.insert(id)
    do {
      try await context.database.write { try ErasureTable(connection: $0).deleteSession(id) }
    } catch {
      beingErased.remove(id)
      save(id)
      throw error
    }
    beingErased.remove(id)
    (records[id], driverRows[id], retentions[id]) = (nil, nil, nil)
    open.remove(id)
    order.removeAll { $0 == id }
  }
}
