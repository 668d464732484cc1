/// Who holds a server's places, and who has to give way when they run out.
///
/// A connection is busy while the server works for it, and idle while it only waits for its client.
/// Idle ones make way for newcomers, oldest first. Some places are never given to busy ones, so
/// that a newcomer can always be told that the server is full.
struct Occupancy {
  /// How many sockets beyond the limit may be on their way in or out.
  private static let inTransit = 16

  private let limit: Int
  private var sockets = 0
  private var busy: Set<UInt64> = []
  /// Each idle connection's turn to go.
  private var idle: [UInt64: UInt64] = [:]
  private var lastTurn: UInt64 = 0

  init(limit: Int) { self.limit = max(limit, 2) }

  /// Counts a socket that is about to be accepted. False while others have yet to close.
  mutating func reserveSocket() -> Bool {
    guard sockets < limit + Self.inTransit else { return false }
    sockets += 1
    return true
  }

  mutating func releaseSocket() { sockets -= 1 }

  /// Returns the connection that has to go in exchange, if one has.
  mutating func add(_ connection: UInt64) -> UInt64? {
    let displaced = busy.count + idle.count >= limit ? takeLongestIdle() : nil
    queue(connection)
    return displaced
  }

  mutating func remove(_ connection: UInt64) {
    busy.remove(connection)
    idle[connection] = nil
    releaseSocket()
  }

  /// False if there is no place for one more request, or the connection has been displaced.
  mutating func beginWork(for connection: UInt64) -> Bool {
    guard busy.count < limit - max(limit / 8, 1), idle.removeValue(forKey: connection) != nil
    else { return false }
    busy.insert(connection)
    return true
  }

  mutating func endWork(for connection: UInt64) {
    if busy.remove(connection) != nil { queue(connection) }
  }

  mutating func takeLongestIdle() -> UInt64? {
    guard let connection = idle.min(by: { $0.value < $1.value })?.key else { return nil }
    idle[connection] = nil
    return connection
  }

  private mutating func queue(_ connection: UInt64) {
    lastTurn += 1
    idle[connection] = lastTurn
  }
}
