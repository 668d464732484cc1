import EarshotIO
import EarshotModels
import EarshotProtocol

extension Failure {
  /// What people are told of an error that ended a link, or the attempt to make one.
  package init(linkError error: any Error) {
    switch error {
    case let failure as Failure:
      self = failure
    case let refusal as Refusal:
      self = refusal.cause
    case is WireError:
      self.init(
        "protocol_error",
        "The gateways do not understand each other: \(error). Bring both up to date.")
    default:
      self.init(
        "connection_lost",
        "The connection was lost. \(error). Check that the other gateway runs and is in range.")
    }
  }

  static let noAddress = Failure(
    "unreachable",
    "No address is known for the other gateway. Check that it runs, is visible and is on this "
      + "network, or add it by address.")
  package static let notLinked = Failure(
    "not_connected", "The other gateway is not connected now. Try again once it is.")
  static let silence = Failure(
    "connection_lost",
    "The other gateway has stopped answering. Check that it runs and is in range.")
  static let notReading = Failure(
    "connection_lost", "The other gateway has stopped reading what is sent to it.")
  package static let shutDown = Failure("peer_stopped", "The other gateway was shut down.")
  package static let idle = Failure("idle", "The link was closed because nothing needed it.")
  package static let notAdvertising = Failure(
    "not_advertising",
    "The invited gateway is hidden, and strangers cannot reach it. Ask its owner to make it visible."
  )
  static let relayOnly = Failure(
    "relay_only",
    "This gateway dials no addresses. Start it without --relay-only, or use the relay.")
  static let busy = Failure(
    "peer_busy", "The other gateway has too many connections. Try again in a moment.")

  static func unreachable(_ attempts: [String]) -> Failure {
    Failure(
      "unreachable",
      "The other gateway cannot be reached. \(attempts.prefix(3).joined(separator: ". ")). "
        + "Check that it runs and that no firewall blocks its port, or use a relay.")
  }

  static func otherService(_ one: ServiceType, _ other: ServiceType) -> Failure {
    Failure(
      "wrong_service",
      "One gateway has the service type \(one) and the other \(other). Give both the same --service."
    )
  }

  /// Worded so that it reads right at both ends.
  static func certificate(
    of peer: PeerID, refusedBy judge: PeerID, _ objection: Authority.Objection
  ) -> Failure {
    Failure(
      objection.isAboutDates ? "certificate_expired" : "certificate_untrusted",
      "Gateway \(judge.short) refuses the certificate of gateway \(peer.short): \(objection.reason). "
        + "Start \(peer.short) with an --identity that is valid under the --ca of \(judge.short).")
  }
}
