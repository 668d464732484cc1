import EarshotCurl
import EarshotDomain
import EarshotJSON
import EarshotModels
import EarshotWebSocket

/// Failures of a relay connection, each with its cause and a next step.
extension Failure {
  init(reaching url: RelayURL, _ error: any Error) {
    switch error {
    case let error as CurlError: self.init(reaching: url, curl: error)
    case let rejection as WebSocketHandshake.Rejection:
      self.init(reaching: url, rejection: rejection)
    case is WebSocketHandshake.InvalidResponse:
      self = .notARelay(url, "does not answer as a relay does")
    case is CancellationError: self.init("cancelled", "The request to the relay was cancelled.")
    default: self = .unreachable(url, "\(error)")
    }
  }

  init(losing url: RelayURL, _ error: any Error) {
    self.init(
      "relay_lost",
      "The connection to the relay at \(url) ended: \(error). The gateway is joining again.")
  }

  /// The request reached a relay other than the one to which the gateway is connected.
  var meansRoomMoved: Bool { code == "relay_not_in_room" }

  /// Whether it tends to pass within seconds, as when a relay restarts.
  var isTransient: Bool { ["relay_unreachable", "relay_lost"].contains(code) }

  private init(reaching url: RelayURL, curl error: CurlError) {
    let cause = error.description.madeVisible
    switch error.kind {
    case .unknownHost:
      self.init(
        "relay_unknown_host",
        "The name \(url.origin.address.host) cannot be looked up. Check the link and the network.")
    case .proxy:
      self.init(
        "relay_proxy",
        "The proxy did not connect to \(url): \(cause). Check https_proxy, http_proxy and "
          + "no_proxy.")
    case .certificate:
      self.init(
        "relay_certificate",
        "The certificate of \(url) is not accepted: \(cause). Check the link and this computer's "
          + "clock. For a private CA, name its certificate in SSL_CERT_FILE.")
    case .trustStore:
      self.init(
        "relay_certificate",
        "The CA certificates cannot be read: \(cause). Check SSL_CERT_FILE and SSL_CERT_DIR.")
    case .tls:
      self.init(
        "relay_tls",
        "TLS with \(url) failed: \(cause). If no proxy with TLS stands in front of the relay, "
          + "start the link with http://.")
    case .unreachable, .other: self = .unreachable(url, cause)
    }
  }

  private init(reaching url: RelayURL, rejection: WebSocketHandshake.Rejection) {
    // A body that is not a relay's `Problem` comes from a proxy or another web server.
    if let problem = try? JSON.decode(Problem.self, from: rejection.body),
      problem.code != "unknown_route", problem.code != "interrupted", problem.code.utf8.count <= 48,
      problem.code.utf8.allSatisfy({ (0x61...0x7A).contains($0) || $0 == UInt8(ascii: "_") })
    {
      let detail = String(problem.detail.unicodeScalars.prefix(500)).madeVisible
      self.init("relay_\(problem.code)", "The relay at \(url) refused: \(detail)")
    } else if (500...599).contains(rejection.status) {
      self = .unreachable(url, "its web server answers with status \(rejection.status)")
    } else if let target = rejection.headers["location"]?.split(separator: "/v1/rooms/").first {
      self = .notARelay(url, "redirects to \(String(target).quoted)")
    } else {
      self = .notARelay(url, "answers with status \(rejection.status), and not as a relay does")
    }
  }

  private static func unreachable(_ url: RelayURL, _ cause: String) -> Failure {
    Failure(
      "relay_unreachable",
      "The relay at \(url) cannot be reached: \(cause). Check that it runs, and the link.")
  }

  private static func notARelay(_ url: RelayURL, _ complaint: String) -> Failure {
    Failure(
      "not_a_relay",
      "\(url) \(complaint). Check the link's scheme, port and path, and that a proxy in front "
        + "of the relay passes WebSockets on.")
  }
}
