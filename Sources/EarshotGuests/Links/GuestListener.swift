import EarshotCrypto
import EarshotDiscovery
import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// The port for guests, which is open only while a link lives.
@Network
final class GuestListener {
  private let options: GuestOptions
  private let runtime: Runtime
  private let handler: Handler
  private let tls: TLSContext?
  /// The names that the certificate is for. A browser accepts it under no other.
  private let certifiedHosts: [String]
  private var server: HTTPServer?
  private var closing: Task<Void, Never>?

  init(_ options: GuestOptions, runtime: Runtime, handler: @escaping Handler) throws(Failure) {
    self.options = options
    self.runtime = runtime
    self.handler = handler
    guard let file = options.certificateFile else {
      (tls, certifiedHosts) = (nil, [])
      return
    }
    let pem = try DataFolder.contents(of: file)
    do {
      let identity = try Identity(pem: pem)
      tls = try TLSContext(identity: identity, for: .httpsServer(asksForCertificate: false))
      certifiedHosts = identity.hostNames.filter { !$0.hasPrefix("*") }
    } catch {
      throw Failure(
        "certificate_unusable",
        "Cannot use \(file) for guests: \(error). "
          + "Give --guest-certificate one PEM file with the key and its certificate chain.")
    }
  }

  var isEncrypted: Bool { tls != nil }

  /// Listens, unless it does already. Returns where guests can reach it, the best guess first.
  func open() throws(Failure) -> [Origin] {
    let interfaces = InterfaceWatcher(names: options.interfaces, runtime: runtime)
    let outward = interfaces.interfaces.filter { !$0.isLoopback }
    // A browser takes no address with a zone, and a phone is surest to have IPv4.
    let addresses = (outward.isEmpty ? interfaces.interfaces : outward).flatMap(\.addresses)
      .filter { !$0.isLinkLocalV6 }
    guard !addresses.isEmpty else {
      throw Failure(
        "no_network", "This computer has no address that a browser can open. Join a network.")
    }
    let server = if let server { server } else { try listen(on: interfaces.listeningHosts) }
    self.server = server
    try server.move(to: interfaces.listeningHosts)
    let hosts =
      certifiedHosts + addresses.filter { !$0.isV6 }.map(\.description)
      + addresses.filter(\.isV6).map { "[\($0)]" }
    return hosts.compactMap {
      Origin(authority: "\($0):\(server.addresses[0].port)", isSecure: isEncrypted)
    }
  }

  func close() {
    guard let server = server.take() else { return }
    closing = runtime.spawn { [self] in
      await server.stop()
      closing = nil
    }
  }

  /// Waits for a `close` that is under way.
  func waitUntilSettled() async { while let closing { await closing.value } }

  var check: Diagnostics.Check {
    let advice = "If a phone cannot open a link, let this port through the firewall."
    if let port = server?.addresses[0].port {
      return .init(
        topic: .ports, status: .ok, code: "guest_port_open",
        summary: "Guests reach this gateway on TCP port \(port), "
          + (isEncrypted ? "over HTTPS. " : "unencrypted. ") + advice)
    }
    let port = options.port ?? GuestOptions.standardPort
    guard port != 0, AsyncDescriptor.isTaken(port: port) else {
      return .init(
        topic: .ports, status: .ok, code: "guest_port_free",
        summary: "TCP port \(port) is free for guests, and stays closed until a link is made.")
    }
    return .init(
      topic: .ports, status: options.port == nil ? .ok : .warning, code: "guest_port_taken",
      summary: "Another program has TCP port \(port), so guest links "
        + (options.port == nil ? "will take a free one." : "cannot be made."),
      advice: options.port == nil ? nil : "Stop it, or choose another port with --guest-port.")
  }

  private func listen(on hosts: [IPAddress]) throws(Failure) -> HTTPServer {
    try HTTPServer.onFirstFree(of: options.port.map { [$0] } ?? [GuestOptions.standardPort, 0]) {
      port throws(Failure) in
      try HTTPServer(
        addresses: hosts.map { SocketAddress($0, port: port) },
        options: .init(
          memoryPerConnection: 128 << 10, connectionLimit: 512, requestsPerAddress: 64), tls: tls,
        portOption: "--guest-port", runtime: runtime, handler: handler)
    }
  }
}
