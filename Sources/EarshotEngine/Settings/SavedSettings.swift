import EarshotModels
import EarshotProtocol
import EarshotStore

/// The settings that have been changed through the API, each in its wire form under its name.
struct SavedSettings: Sendable {
  var name: DisplayName?
  var info: DiscoveryInfo?
  var advertising: Bool?
  var browsing: Bool?
  var accept: AcceptPolicy?
  var relay: String?
  /// The link that was made of a `--relay` without a secret, so that the next start has the same.
  var completedRelay: String?

  init(from connection: Connection) throws {
    func saved<Value: WireValue>(_ name: String) throws -> Value? {
      try connection.value("SELECT value FROM settings WHERE name = \(name)", as: [UInt8].self)
        .map(Value.init(wireBytes:))
    }
    name = try saved("name")
    info = try saved("info")
    advertising = try saved("advertising")
    browsing = try saved("browsing")
    accept = try saved("accept")
    relay = try saved("relay")
    completedRelay = try saved("completedRelay")
  }

  static func save(_ change: SettingsChange, in connection: Connection) throws {
    try save(change.name, as: "name", in: connection)
    try save(change.info, as: "info", in: connection)
    try save(change.advertising, as: "advertising", in: connection)
    try save(change.browsing, as: "browsing", in: connection)
    try save(change.accept, as: "accept", in: connection)
    if let relay = change.relay {
      try connection.run("DELETE FROM settings WHERE name = 'relay'")
      try save(relay, as: "relay", in: connection)
    }
  }

  static func save(completedRelay link: String, in connection: Connection) throws {
    try save(link, as: "completedRelay", in: connection)
  }

  private static func save(
    _ value: (some WireValue)?, as name: String, in connection: Connection
  ) throws {
    guard let value else { return }
    try connection.run("INSERT OR REPLACE INTO settings VALUES (\(name), \(value.wireBytes))")
  }
}

extension AcceptPolicy: WireValue {}
