import EarshotCurl
import EarshotSystem

/// What can go wrong between a client and its gateway.
extension Failure {
  static func noGateway(_ cause: String) -> Failure {
    Failure("no_gateway", "\(cause) Start one with 'earshot serve', or name another.")
  }

  static func connectionLost(_ cause: String) -> Failure {
    Failure(
      "connection_lost", "The connection to the gateway broke off: \(cause). See if it still runs.")
  }

  static func notUnderstood(_ cause: String) -> Failure {
    Failure(
      "answer_not_understood",
      "The answer is not that of an Earshot gateway. \(cause) Check the address and the version.")
  }

  static let noApps = Failure(
    "gateway_too_old", "The running gateway has no apps. Upgrade it, and restart it.")

  static let noUpdates = Failure(
    "gateway_too_old", "The running gateway cannot update. Upgrade it, and restart it.")

  static let noHostedGroups = Failure(
    "gateway_too_old",
    "The running gateway has no hosted groups and no shared history. Upgrade it, and restart it.")

  /// Maps a `CurlError` or `TimeoutError` to a `Failure`, and returns any other error as it is.
  static func mapping(_ error: any Error, at address: GatewayAddress) -> any Error {
    if let silence = error as? TimeoutError {
      return Failure(
        "no_answer",
        "\(silence) from the gateway at \(address). See if it is stopped or overloaded.")
    }
    guard let error = error as? CurlError else { return error }
    return switch error.kind {
    case .unreachable: noGateway("No gateway answers at \(address).")
    case .unknownHost: noGateway("No host has the name in \(address).")
    case .proxy: noGateway("The proxy does not let a call through to \(address): \(error).")
    case .certificate, .trustStore, .tls:
      Failure(
        "tls_failed",
        "Cannot connect securely to \(address): \(error). A gateway itself speaks http://, "
          + "and SSL_CERT_FILE names a private CA.")
    case .other: connectionLost("\(error)")
    }
  }
}

extension Error {
  /// Whether the gateway was not there.
  package var isGatewayDown: Bool {
    ["no_gateway", "connection_lost", "no_answer"].contains((self as? Failure)?.code)
  }

  /// Whether the gateway is away, stopping or overloaded, so that the same call may work later.
  package var isTransient: Bool { isGatewayDown || (self as? Problem)?.status == 503 }
}
