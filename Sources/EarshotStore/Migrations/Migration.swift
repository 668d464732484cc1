/// One step of the schema. A released one never changes: a later one alters what it made.
struct Migration {
  static let all: [Migration] = [
    .sessionsAndMessages,
    .transfers,
    .refusedMessages,
    .runningTimeDeadlines,
    .inheritedBlocks,
    .journal,
    .erasures,
    .forgottenPeers,
    .retryColumns,
    .devices,
    .apps,
    .groups,
    .sharedHistory,
    .deletionsAndSearch,
    .updates,
  ]

  let name: String
  let script: String

  /// The steps that the database has yet to take. Finding them writes nothing.
  static func pending(in connection: Connection) throws(StoreError) -> [Migration] {
    let tables = try connection.rows("SELECT name FROM sqlite_schema") { try $0.next(String.self) }
    guard !tables.isEmpty else { return all }
    guard tables.contains("migrations") else { throw .damaged("it is not Earshot's") }
    let applied = try connection.rows("SELECT name FROM migrations") { try $0.next(String.self) }
    if let unknown = applied.first(where: { name in !all.contains { $0.name == name } }) {
      throw .tooNew(migration: unknown)
    }
    return all.filter { !applied.contains($0.name) }
  }

  /// Commits the steps together with their records, or none of them.
  static func apply(_ steps: [Migration], to connection: Connection) throws(StoreError) {
    guard !steps.isEmpty else { return }
    try connection.runScript(
      "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY) STRICT")
    for step in steps {
      try connection.runScript(step.script)
      try connection.run("INSERT INTO migrations (name) VALUES (\(step.name))")
    }
    try connection.runScript("COMMIT")
  }
}
