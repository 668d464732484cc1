import EarshotCurl
import EarshotIO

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

  /// The error of an exchange in the terms of this library.
  static func explaining(_ error: any Error, at address: Address) -> any Error {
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
  package var isGatewayAway: Bool {
    ["no_gateway", "connection_lost", "no_answer"].contains((self as? Failure)?.code)
  }

  /// Whether the gateway is away, stopping or overloaded, so that the same call may work later.
  package var mayPass: Bool { isGatewayAway || (self as? Problem)?.status == 503 }
}
