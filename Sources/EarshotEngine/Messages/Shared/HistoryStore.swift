import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Commits what members bring of shared histories, and announces what follows from it: messages,
/// and deliveries that have got through.
@Network
final class HistoryStore {
  private let context: EngineContext
  private let peers: PeerRegistry
  private let driver: any PrimaryDriver
  private let outbox: Outbox
  private var freeSpace: FreeSpaceGuard
  /// The sessions whose deliveries are being marked.
  private var marking: Set<SessionID> = []

  init(
    _ context: EngineContext, folder: DataFolder, peers: PeerRegistry, outbox: Outbox,
    drivers: Drivers
  ) {
    self.context = context
    self.peers = peers
    self.outbox = outbox
    driver = drivers.primary
    freeSpace = FreeSpaceGuard(on: folder.directory)
  }

  /// `report` gets nil if nothing could be written. Messages are announced when it calls `announce`,
  /// which it must do before it returns. It is called in the order of the database's writes.
  func take(
    _ entries: [VerifiedEntry], of session: SessionID, from supplier: PeerID,
    then report: @escaping @Network (HistoryIntake.Result?, _ announce: () -> Void) -> Void
  ) {
    let size = Int64(entries.reduce(0) { $0 + $1.entry.size })
    guard let authors = driver.authors(of: session), hasRoom(for: size) else {
      // An empty write is a barrier, which keeps this report behind those of earlier writes.
      return context.database.write { _ in
      } then: { _ in
        report(nil) {}
      }
    }
    let intake = HistoryIntake(
      session: session, entries: entries, supplier: supplier, authors: authors,
      blocked: authors.admitted.filter(peers.isBlocked), now: context.runtime.date)
    context.database.write(intake.run) { [self, app = context.sessionApps[session]] outcome in
      let result: HistoryIntake.Result
      do {
        result = try outcome.get()
      } catch {
        Log.error("Cannot save the shared history of \(session): \(error)")
        return report(nil) {}
      }
      report(result) {
        for (position, message) in result.shown {
          context.journal.announce(received: message, at: position, to: app)
        }
      }
      if result.hasNewsOfDeliveries { markDeliveries(in: session) }
      if result.hasGrown {
        context.report(.sharedHistoryGrew(session, owesAcknowledgement: result.owesAcknowledgement))
      }
    }
  }

  /// Shows the messages that arrived before their authors were in the roster. Every
  /// `HistoryIntake` begins with that, so one without entries does it.
  func releaseWithheld(in session: SessionID) {
    take([], of: session, from: context.me) { _, announce in announce() }
  }

  /// Whether this gateway has all of `heads`. Those that it has show what `member` has got from it.
  func compare(_ heads: [MessageID], of member: PeerID, in session: SessionID) async throws(Failure)
    -> Bool
  {
    let (hasAll, isNews) = try await context.database.write { connection in
      let nodes = try heads.compactMap(HistoryTable(connection: connection, session: session).node)
      let isNews = try HistoryMemberTable(connection: connection, session: session)
        .note(member, has: nodes.map(\.ownPosition).max() ?? 0)
      return (nodes.count == heads.count, isNews)
    }
    if isNews { markDeliveries(in: session) }
    return hasAll
  }

  /// Marks deliveries slice by slice, until a write finds none. A call meanwhile can be skipped:
  /// writes report in order, so the slice under way sees whatever that call was made for.
  func markDeliveries(in session: SessionID) {
    guard marking.insert(session).inserted else { return }
    context.retries.write("what members have of a shared history") {
      try HistoryMemberTable(connection: $0, session: session).markDelivered()
    } then: { [self] changes in
      marking.remove(session)
      changes.forEach(outbox.report)
      if !changes.isEmpty { markDeliveries(in: session) }
    }
  }

  private func hasRoom(for bytes: Int64) -> Bool {
    do {
      if bytes > 0 { try freeSpace.spend(bytes) }
      return true
    } catch {
      Log.debug("No room for more of a shared history: \(error)")
      return false
    }
  }
}
