import EarshotClient
import EarshotSystem
import FoundationEssentials

/// Polls a guest link, since no event tells of its end.
struct GuestLinkMonitor: Sendable {
  private static let interval = Duration.seconds(1)
  private static let reconnectTimeout = Duration.seconds(30)

  private let link: GuestLink
  private let gateway: GatewayClient
  /// By this computer's clock, which may differ from the gateway's.
  private let expiry: ContinuousClock.Instant
  private let wasInterrupted = Locked(false)

  init(of link: GuestLink, expiring expiry: ContinuousClock.Instant, at gateway: GatewayClient) {
    self.link = link
    self.expiry = expiry
    self.gateway = gateway
  }

  /// Records whether the event feed has a gap. A quick restart fits between two polls.
  func noteInterruption() { wasInterrupted.withLock { $0 = true } }

  /// Returns once the link has expired, and throws if it ends in any other way.
  func waitForExpiry() async throws {
    var lastAnswer = RunningClock.now
    while true {
      try await Task.sleep(for: Self.interval)
      do {
        _ = try await gateway.guestLinks.get(link.id)
        lastAnswer = RunningClock.now
        wasInterrupted.withLock { $0 = false }
      } catch let problem as Problem where problem.code == "unknown_guest_link" {
        if .now >= expiry || gateway.isLocal && Date.now >= link.expiresAt { return }
        throw wasInterrupted.withLock { $0 }
          ? Failure("no_gateway", "The gateway has restarted, which ended the link.")
          : Failure("link_ended", "The link was ended in the dashboard, or by another program.")
      } catch {
        guard error.isTransient else { throw error }
        noteInterruption()
        // A gateway on another computer may still run, with only the network to it down.
        if gateway.isLocal, (error as? Failure)?.code == "no_gateway" {
          throw Failure("no_gateway", "The gateway has stopped, which ended the link.")
        }
        guard RunningClock.now < lastAnswer + Self.reconnectTimeout else { throw error }
      }
    }
  }
}
