import EarshotEncoding
import EarshotModels
import EarshotStore

/// The settings that have been changed through the API, each under its name.
struct SavedSettings: Sendable {
  var name: DisplayName?
  var info: DiscoveryInfo?
  var advertising: Bool?
  var browsing: Bool?
  var accept: AcceptPolicy?
  var relay: String?
  /// A `--relay` that had no secret, with the one generated for it, so that each start uses the same.
  var completedRelay: String?
  var forwarding: Bool?
  var localSend: Bool?
  var localSendPIN: PIN?
  var sendLimit: Int64?

  init(from connection: Connection) throws {
    func saved<Value: BinaryCodable>(_ name: String) throws -> Value? {
      try Self.value(named: name, in: connection)
    }
    name = try saved("name")
    info = (try saved("info") as Stored?)?.value
    advertising = try saved("advertising")
    browsing = try saved("browsing")
    accept = (try saved("accept") as Stored?)?.value
    relay = try saved("relay")
    completedRelay = try saved("completedRelay")
    forwarding = try saved("forwarding")
    localSend = try saved("localsend")
    localSendPIN = try saved("localsendPin").map(PIN.init)
    sendLimit = try saved("sendLimit")
  }

  static func value<Value: BinaryCodable>(named name: String, in connection: Connection) throws
    -> Value?
  {
    try connection.value("SELECT value FROM settings WHERE name = \(name)", as: [UInt8].self)
      .map(Value.init(encoded:))
  }

  static func save(_ change: SettingsChange, in connection: Connection) throws {
    try save(change.name, as: "name", in: connection)
    try save(change.info.map(Stored.init), as: "info", in: connection)
    try save(change.advertising, as: "advertising", in: connection)
    try save(change.browsing, as: "browsing", in: connection)
    try save(change.accept.map(Stored.init), as: "accept", in: connection)
    try save(change.forwarding, as: "forwarding", in: connection)
    try save(change.localsend, as: "localsend", in: connection)
    try save(clearable: change.relay, as: "relay", in: connection)
    try save(clearable: change.localsendPin.map { $0?.text }, as: "localsendPin", in: connection)
    try save(clearable: change.sendLimit, as: "sendLimit", in: connection)
  }

  static func save(completedRelay url: String, in connection: Connection) throws {
    try save(url, as: "completedRelay", in: connection)
  }

  /// `.some(nil)` clears the setting.
  static func save(
    clearable value: (some BinaryCodable)??, as name: String, in connection: Connection
  ) throws {
    guard let value else { return }
    try connection.run("DELETE FROM settings WHERE name = \(name)")
    try save(value, as: name, in: connection)
  }

  private static func save(
    _ value: (some BinaryCodable)?, as name: String, in connection: Connection
  ) throws {
    guard let value else { return }
    try connection.run("INSERT OR REPLACE INTO settings VALUES (\(name), \(value.encoded))")
  }
}
