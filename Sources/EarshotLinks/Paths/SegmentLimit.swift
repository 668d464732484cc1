import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Makes new direct links use small packets for a while, after a path has swallowed large ones.
///
/// A tunnel or router that drops large packets without telling (a path MTU black hole) lets
/// handshakes and heartbeats through, and no data. The size is agreed as a connection is made, and
/// the listener does not know who calls, so the limit holds for all peers.
@Network
final class SegmentLimit {
  /// Every IPv4 path must carry it. It costs a twelfth of the rate.
  static let small = 536
  private static let duration = Duration.seconds(1800)

  var size: Int? { port.segmentLimit }

  private let port: PeerPort
  private let expiry: OneShotTimer

  init(port: PeerPort, runtime: Runtime) {
    self.port = port
    expiry = OneShotTimer(runtime)
  }

  var checks: [Diagnostics.Check] {
    guard size != nil else { return [] }
    return [
      .init(
        topic: .ports, status: .warning, code: "link_stalled",
        summary: "A connection to a peer stalled while small packets still passed, so new ones use "
          + "small packets for half an hour.",
        advice: "If this keeps coming back, lower the MTU of the interface or VPN, or let ICMP "
          + "through the firewall.")
    ]
  }

  func noteStall(with peer: PeerID) {
    if size == nil {
      Log.warning("A connection to \(peer.short) has stalled. Trying small packets.")
    }
    port.segmentLimit = Self.small
    expiry.set(after: Self.duration) { [weak self] in self?.port.segmentLimit = nil }
  }
}
