import EarshotSystem
import FoundationEssentials

/// Where a gateway's API listens, and the token that it takes.
struct GatewayAddress: Sendable, CustomStringConvertible {
  let origin: Origin
  /// Empty, or what a reverse proxy puts before the gateway's own paths.
  let prefix: String
  let token: String?
  /// The URL's `user:password`, for a reverse proxy's basic authentication.
  private let proxyLogin: String?

  var description: String { "\(origin)\(prefix)" }

  /// The token gives way to a proxy's password. Otherwise it goes in `Authorization`, which is the
  /// only header that gateways up to 0.2.0 read.
  var credentialHeaders: [String: String] {
    guard let proxyLogin else { return token.map { ["Authorization": "Bearer \($0)"] } ?? [:] }
    var headers = ["Authorization": "Basic \(Data(proxyLogin.utf8).base64EncodedString())"]
    headers["Earshot-Token"] = token
    return headers
  }

  /// Reads a URL as people paste it: with no scheme, with `/api/v1`, or as a dashboard link.
  ///
  /// A failure never quotes the text, which may hold a token or a password.
  init(_ text: String, token: String?) throws(Failure) {
    let words = text.words
    let hasScheme = text.firstRange(of: "://") != nil
    guard words.count == 1,
      let url = URLComponents(string: (hasScheme ? "" : "http://") + words[0]),
      let scheme = url.scheme?.lowercased(), ["http", "https"].contains(scheme),
      url.user == nil || url.password != nil, let host = url.host,
      let origin = Origin(
        authority: host + (url.port.map { ":\($0)" } ?? (hasScheme ? "" : ":7470")),
        isSecure: scheme == "https")
    else {
      throw Failure(
        "invalid_url",
        "Give the gateway's URL, such as http://127.0.0.1:7470."
          + (text.contains("@")
            ? " A proxy's login goes before the host as USER:PASSWORD@, each percent-encoded." : "")
      )
    }
    var path = url.percentEncodedPath.split(separator: "/")
    if path.suffix(2) == ["api", "v1"] { path.removeLast(2) }
    let linked = url.fragment.flatMap { $0.hasPrefix("token=") ? String($0.dropFirst(6)) : nil }
    self.origin = origin
    prefix = path.map { "/\($0)" }.joined()
    proxyLogin = url.password.map { "\(url.user ?? ""):\($0)" }
    self.token = try (linked ?? token).map(Self.checked)
  }

  private static func checked(_ text: String) throws(Failure) -> String {
    guard let token = text.asToken else {
      throw Failure("invalid_token", "A token takes 1 to 512 ASCII characters, with no spaces.")
    }
    return token
  }
}
