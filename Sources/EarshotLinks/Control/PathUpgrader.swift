import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Looks for a better path beside a link that goes through members or the relay.
///
/// Members and the relay are compared by round-trip time, and two paths through members by their
/// length. The new path must win clearly over the best that the present one has ever done, so a link
/// cannot move back and forth.
@Network
final class PathUpgrader {
  /// Below this there is too little to gain, and a handshake is too rough a measure.
  private static let leastRoundTrip = Duration.milliseconds(5)
  private static let winningShare = 0.75

  private let connector: Connector
  private let report: @Network (NewControlLink) -> Void
  private let timer: OneShotTimer
  /// It starts above `LinkCandidate.crossingWindow`, within which the present link would stay.
  private var backoff = Backoff(.seconds(3) ... .seconds(600))
  private var control: ControlLink?
  private var trial: Task<Void, Never>?

  init(connector: Connector, report: @escaping @Network (NewControlLink) -> Void) {
    self.connector = connector
    self.report = report
    timer = OneShotTimer(connector.runtime)
  }

  /// Call it with each new control link, and with nil when there is none. Only the end with the
  /// lower ID looks for paths, so that the two never pull in different directions.
  func follow(_ present: ControlLink?) {
    trial?.cancel()
    control = present.flatMap {
      $0.link.route != .direct && connector.handshaker.me < $0.link.peer ? $0 : nil
    }
    restart()
  }

  /// Resets the back-off, because there may be new paths.
  func restart() {
    backoff.reset()
    schedule()
  }

  private func schedule() {
    guard control != nil else { return timer.cancel() }
    timer.set(after: backoff.next()) { [weak self] in
      guard let self, trial == nil else { return }
      trial = connector.runtime.spawn {
        await self.tryOnce()
        self.trial = nil
        if !self.timer.isSet { self.schedule() }
      }
    }
  }

  private func tryOnce() async {
    guard let control, control.isSound else { return }
    let (peer, via) = (control.link.peer, control.link.via)
    let paths = connector.dialler.paths(to: peer).filter { $0.route != .direct }
    if let shorter = paths.first(where: { !$0.via.isEmpty && $0.via.count < via.count }),
      await take(shorter, to: peer, ifWithin: nil)
    {
      return
    }
    guard control.shortestRoundTrip > Self.leastRoundTrip,
      let other = paths.first(where: { $0.via.isEmpty != via.isEmpty })
    else { return }
    _ = await take(other, to: peer, ifWithin: control.shortestRoundTrip * Self.winningShare)
  }

  private func take(_ path: Path, to peer: PeerID, ifWithin limit: Duration?) async -> Bool {
    do {
      guard let new = try await connector.connect(to: peer, along: [path], ifWithin: limit) else {
        return false
      }
      report(new)
      return true
    } catch {
      Log.debug("No better path to \(peer.short): \(error)")
      return false
    }
  }
}
