import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Carries out a `HistoryBook.Turn`: asks a member for one page, verifies it, and has it stored.
///
/// A flow has one request under way at a time, however many groups it has. So an app that catches up
/// puts no more than a page ahead of others' messages.
@Network
final class HistoryFetcher {
  private final class PendingRequest {
    let number: Int64
    var page: HistoryPage?

    init(number: Int64) { self.number = number }
  }

  /// Enough for the largest page at 10 KB/s.
  private static let timeout = Duration.seconds(120)

  private let context: EngineContext
  private let peers: PeerRegistry
  private let sessions: SessionRegistry
  private let store: HistoryStore
  private let driver: any PrimaryDriver
  private let verifier: any WorkQueue
  private let changes: Waiters<Flow>
  private var requests: [Flow: PendingRequest] = [:]
  private var lastNumber: Int64 = 0

  init(
    _ context: EngineContext, peers: PeerRegistry, sessions: SessionRegistry, store: HistoryStore,
    drivers: Drivers
  ) {
    self.context = context
    self.peers = peers
    self.sessions = sessions
    self.store = store
    driver = drivers.primary
    verifier = context.runtime.worker(named: "verify-pages")
    changes = Waiters(context.runtime)
  }

  func run(_ turn: HistoryBook.Turn) async -> HistoryBook.Outcome {
    let session = turn.summary.session
    func hasAll() async throws(Failure) -> Bool? {
      guard let heads = turn.summary.heads else { return nil }
      return try await store.compare(heads, of: turn.peer, in: session)
    }
    var mayTake: Bool { sessions.access.history(with: turn.peer, in: session).takes }
    do throws(Failure) {
      if try await hasAll() == true { return .caughtUp }
      guard mayTake else { return .refused }
      guard let page = try await page(for: turn) else { return .failed }
      guard let through = page.through else { return .refused }
      let entries = await verifier.run { [key = context.key] in
        VerifiedEntry.verify(page.entries, in: session, using: key)
      }
      guard mayTake else { return .refused }
      let result = await withCheckedContinuation { continuation in
        store.take(entries, of: session, from: turn.peer) { result, announce in
          announce()
          continuation.resume(returning: result)
        }
      }
      if result?.obstacle == .missingParent { return .gap }
      guard result?.taken == page.entries.count else { return .failed }
      guard page.isLast else { return .advanced(through: through) }
      return try await hasAll() == false ? .gap : .caughtUp
    } catch {
      Log.debug("Cannot catch up with \(turn.peer.short): \(error)")
      return .failed
    }
  }

  func receive(_ page: HistoryPage, from peer: PeerID) {
    for (flow, pending) in requests where flow.peer == peer && pending.number == page.request {
      pending.page = page
      changes.wake(flow)
    }
  }

  /// What was asked over the earlier link will not be answered.
  func linkChanged(to peer: PeerID) {
    for flow in requests.keys.filter({ $0.peer == peer }).sorted() {
      requests[flow] = nil
      changes.wake(flow)
    }
  }

  /// Nil if none came.
  private func page(for turn: HistoryBook.Turn) async throws(Failure) -> HistoryPage? {
    let session = turn.summary.session
    let flow = context.flow(with: turn.peer, in: session)
    await changes.wait(for: flow, atMost: Self.timeout) { requests[flow] == nil }
    guard requests[flow] == nil, peers.isLinked(turn.peer) else { return nil }
    lastNumber += 1
    let pending = PendingRequest(number: lastNumber)
    requests[flow] = pending
    defer {
      if requests[flow] === pending { requests[flow] = nil }
      changes.wake(flow)
    }
    let known = try await context.database.write {
      try HistoryMemberTable(connection: $0, session: session).versionVector(margin: turn.margin)
    }
    guard requests[flow] === pending else { return nil }
    let request = HistoryRequest(
      session: session, number: pending.number, after: turn.after, known: known)
    driver.send(.request(request), to: turn.peer)
    await changes.wait(for: flow, atMost: Self.timeout) {
      pending.page != nil || requests[flow] !== pending
    }
    return pending.page
  }
}
