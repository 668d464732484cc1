import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore

/// The records of all sessions, open and ended. It stores each together with its roster.
@Network
final class SessionArchive {
  /// The roster to store with a record. Nil leaves the stored one as it is.
  var roster: (SessionID) -> Roster? = { _ in nil }
  /// This gateway's latest departures from groups, which outlive the erasing of those.
  var farewells: [Departure] {
    didSet {
      guard farewells != oldValue else { return }
      database.save("a departure") { [bytes = farewells.wireBytes] in
        try $0.run("INSERT OR REPLACE INTO settings VALUES ('farewells', \(bytes))")
      }
    }
  }

  private let database: Database
  private let arrears = Arrears<SessionID>(of: "session")
  private var records: [SessionID: SessionRecord]
  private var order: [SessionID]
  /// A roster that arrives while their rows are deleted is not to bring those back.
  private var beingErased: Set<SessionID> = []

  init(database: Database) async throws(Problem) {
    self.database = database
    let stored = try await database.read(SessionRecord.all)
    records = Dictionary(stored.map { ($0.id, $0) }) { $1 }
    order = stored.map(\.id)
    farewells = try await database.read {
      try $0.value("SELECT value FROM settings WHERE name = 'farewells'", as: [UInt8].self)
        .map([Departure].init(wireBytes:)) ?? []
    }
    arrears.saveAgain = { [unowned self] in $0.forEach(save) }
  }

  /// Oldest first.
  var all: [SessionRecord] { order.compactMap { records[$0] } }

  subscript(id: SessionID) -> SessionRecord? { records[id] }

  /// Adds the record, or replaces the one with its ID. It is not saved yet.
  func keep(_ record: SessionRecord) {
    if records.updateValue(record, forKey: record.id) == nil { order.append(record.id) }
  }

  func save(_ id: SessionID) {
    database.write(saving(id)) { [arrears] in arrears.note($0, for: id) }
  }

  /// Returns once the session is on disk as it stands now.
  func commit(_ id: SessionID) async throws(Problem) { try await database.write(saving(id)) }

  /// Its messages and transfers go with it.
  func erase(_ id: SessionID) async throws(Problem) {
    beingErased.insert(id)
    do {
      try await database.write { try $0.run("DELETE FROM sessions WHERE id = \(id)") }
    } catch {
      beingErased.remove(id)
      save(id)
      throw error
    }
    beingErased.remove(id)
    records[id] = nil
    order.removeAll { $0 == id }
  }

  private func saving(_ id: SessionID) -> Database.Work<Void> {
    let record = beingErased.contains(id) ? nil : records[id]
    return { [entries = roster(id)?.entries] in try record?.save(roster: entries, in: $0) }
  }
}
