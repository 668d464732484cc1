import EarshotCrypto
import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// What every part of one gateway works with.
@Network
struct EngineContext {
  let runtime: Runtime
  let database: Database
  let retries: SaveRetryQueue
  /// This gateway's key, and the ID that follows from it.
  let key: any Cryptography
  let me: PeerID
  let journal: Journal
  let sessionApps: SessionApps
  /// Tells the `Coordinator`, which has passed it on by the time this returns.
  let report: @Network (EngineEvent) -> Void

  /// The present, for deadlines that are stored.
  var runningTime: RunningTime { database.clock.now }

  /// Keeps a crash from setting `runningTime` back. It is not retried: a count that was not saved
  /// only makes waits longer.
  func saveRunningTime() {
    database.write { [clock = database.clock] in
      try clock.save(in: $0)
    } then: {
      if case .failure(let failure) = $0 { Log.debug("Cannot save the running time: \(failure)") }
    }
  }

  /// Tells the app that the event's subject belongs to, or else the owner.
  func emit(_ event: Event) { journal.announce(event, to: sessionApps.app(of: event)) }

  func flow(with peer: PeerID, in session: SessionID) -> Flow { Flow(peer, sessionApps[session]) }
}
