import EarshotIO

/// Where a web server is: its scheme, host and port.
package struct Origin: Hashable, Sendable, CustomStringConvertible {
  package let isSecure: Bool
  package let address: HostAndPort

  /// `authority` is `host` or `host:port`.
  package init?(authority: String, isSecure: Bool) {
    guard let address = HostAndPort(authority.lowercased(), defaultPort: isSecure ? 443 : 80),
      address.port != 0
    else { return nil }
    self.isSecure = isSecure
    self.address = address
  }

  /// The value of a `Host` header, which leaves out the scheme's usual port.
  package var authority: String {
    let usualPort = isSecure ? ":443" : ":80"
    let whole = address.description
    return whole.hasSuffix(usualPort) ? String(whole.dropLast(usualPort.count)) : whole
  }

  package var description: String { (isSecure ? "https://" : "http://") + authority }

  /// A proxy elsewhere cannot reach this computer's loopback, whatever `no_proxy` says.
  var isLoopback: Bool {
    address.host == "localhost" || IPAddress(address.host)?.isLoopback == true
  }
}
