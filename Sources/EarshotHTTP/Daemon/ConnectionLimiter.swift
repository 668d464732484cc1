import EarshotSystem

/// Limits a server's connections, and chooses which one to evict at the limit.
///
/// A connection is busy while a handler runs for it, and idle while it waits for its client. Idle
/// ones are evicted for new ones, oldest first. An eighth of the limit is never busy, so that a new
/// client can always be sent a 503.
struct ConnectionLimiter {
  /// How many sockets may exceed the limit while they are being accepted or closed.
  private static let inTransit = 16

  private let limit: Int
  private let requestsPerAddress: Int?
  private var sockets = 0
  /// For each busy connection, its client's address.
  private var busy: [UInt64: IPAddress?] = [:]
  /// For each idle connection, a sequence number that tells when it became idle.
  private var idle: [UInt64: UInt64] = [:]
  private var lastSequence: UInt64 = 0

  init(limit: Int, requestsPerAddress: Int?) {
    self.limit = max(limit, 2)
    self.requestsPerAddress = requestsPerAddress
  }

  /// Counts a socket that is about to be accepted. False while others have yet to close.
  mutating func reserveSocket() -> Bool {
    guard sockets < limit + Self.inTransit else { return false }
    sockets += 1
    return true
  }

  mutating func releaseSocket() { sockets -= 1 }

  /// Returns the connection to evict, if the limit is reached.
  mutating func add(_ connection: UInt64) -> UInt64? {
    let evicted = busy.count + idle.count >= limit ? takeLongestIdle() : nil
    queue(connection)
    return evicted
  }

  mutating func remove(_ connection: UInt64) {
    busy.removeValue(forKey: connection)
    idle[connection] = nil
    releaseSocket()
  }

  /// Returns false if too many connections are busy, in all or from `address`, or if this one has
  /// been evicted.
  mutating func markBusy(for connection: UInt64, from address: IPAddress?) -> Bool {
    if let requestsPerAddress, busy.values.count(where: { $0 == address }) >= requestsPerAddress {
      return false
    }
    guard busy.count < limit - max(limit / 8, 1), idle.removeValue(forKey: connection) != nil
    else { return false }
    busy.updateValue(address, forKey: connection)
    return true
  }

  mutating func markIdle(for connection: UInt64) {
    if busy.removeValue(forKey: connection) != nil { queue(connection) }
  }

  mutating func takeLongestIdle() -> UInt64? {
    guard let connection = idle.min(by: { $0.value < $1.value })?.key else { return nil }
    idle[connection] = nil
    return connection
  }

  private mutating func queue(_ connection: UInt64) {
    lastSequence += 1
    idle[connection] = lastSequence
  }
}
