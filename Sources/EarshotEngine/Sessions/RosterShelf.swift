import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Keeps the rosters of ended sessions out of memory, and fetches one when a peer speaks of it.
@Network
final class RosterShelf {
  /// With a roster goes the memory of who has been told what. It stays until the talk about it is
  /// long over, since two gateways that both forgot at once would answer each other for ever.
  private static let lingering = Duration.seconds(60)
  /// Each holds a peer's frame while it waits.
  private static let mostFetches = 32

  /// Called for a roster that nothing has used for a while.
  var onIdle: (SessionID) -> Void = { _ in }

  private let database: Database
  private let crypto: any Cryptography
  private let alarm = Alarm()
  private var lastUses: [SessionID: Instant] = [:]
  private var fetches = 0

  init(database: Database, crypto: any Cryptography) {
    self.database = database
    self.crypto = crypto
  }

  var isBusy: Bool { fetches >= Self.mostFetches }

  func roster(of record: SessionRecord) async throws(Problem) -> Roster {
    Roster(
      session: record.id, kind: record.kind, stored: try await database.read(record.roster),
      crypto: crypto)
  }

  func fetchRoster(of record: SessionRecord, then use: @escaping @Network (Roster) -> Void) {
    fetches += 1
    Task {
      defer { fetches -= 1 }
      do {
        use(try await roster(of: record))
      } catch {
        Log.error("Cannot read who was in the session \(record.id): \(error)")
      }
    }
  }

  func noteUse(of id: SessionID) {
    lastUses[id] = .now
    if !alarm.isSet { sweep() }
  }

  private func sweep() {
    for (id, lastUse) in lastUses where lastUse + Self.lingering <= .now {
      lastUses[id] = nil
      onIdle(id)
    }
    guard let oldest = lastUses.values.min() else { return }
    alarm.set(at: oldest + Self.lingering) { [weak self] in self?.sweep() }
  }
}
