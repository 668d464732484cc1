import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotStore

/// The stored rosters, and this gateway's recent departures from groups.
struct RosterTable {
  let connection: Connection

  func entries(of session: SessionID) throws -> [RosterEntry] {
    try connection.rows(
      "SELECT entry FROM roster_entries WHERE session = \(session) ORDER BY position"
    ) {
      try $0.nextStored()
    }
  }

  /// A roster is written whole, since a member who joins again gets it anew, in the inviter's order.
  func save(_ entries: [RosterEntry], of session: SessionID) throws {
    try connection.run("DELETE FROM roster_entries WHERE session = \(session)")
    for entry in entries {
      try connection.run(
        "INSERT INTO roster_entries (session, entry) VALUES (\(session), \(Stored(entry)))")
    }
  }

  func rules(of session: SessionID) throws -> GroupRules? {
    try connection.rows("SELECT rules FROM group_rules WHERE session = \(session)") {
      try $0.next(Stored<GroupRules>.self).value
    }.first
  }

  func save(_ rules: GroupRules, of session: SessionID) throws {
    try connection.run("INSERT OR REPLACE INTO group_rules VALUES (\(session), \(Stored(rules)))")
  }

  func recentDepartures() throws -> [Departure] {
    try connection.value("SELECT value FROM settings WHERE name = 'farewells'", as: [UInt8].self)
      .map([Stored<Departure>].init(encoded:))?.map(\.value) ?? []
  }

  func save(recentDepartures: [Departure]) throws {
    let bytes = recentDepartures.map(Stored.init).encoded
    try connection.run("INSERT OR REPLACE INTO settings VALUES ('farewells', \(bytes))")
  }
}
