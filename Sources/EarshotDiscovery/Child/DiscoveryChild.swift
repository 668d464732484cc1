internal import CAvahi
import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

/// The whole life of the process that speaks multicast DNS. Its standard input is its parent.
package func runDiscoveryChild() -> Never {
  var input = stat()
  guard fstat(STDIN_FILENO, &input) == 0, input.st_mode & S_IFMT == S_IFSOCK else {
    Log.error("A gateway starts this command by itself. To start a gateway, run `earshot`.")
    exit(2)
  }
  earshot_name_this_process("earshot-mdns")
  signal(SIGPIPE, SIG_IGN)
  // Ending the input leads to a goodbye, and the alarm ends a process that is too stuck for one.
  signal(SIGTERM) { _ in
    shutdown(STDIN_FILENO, Int32(SHUT_RD))
    alarm(1)
  }
  earshot_signal_at_parent_death(SIGTERM)
  do {
    try DiscoveryChild().run()
    exit(0)
  } catch {
    // If this cannot be written either, the exit status has to do.
    let frame = LastWords(failure: Failure("discovery_failed", "\(error)")).framed
    _ = write(STDIN_FILENO, frame, frame.count)
    exit(1)
  }
}

/// Carries out the parent's orders, on the one thread that Avahi's core allows.
private final class DiscoveryChild {
  /// One peer's records come in several packets, and are reported together.
  private static let gatheringTime = Duration.milliseconds(20)

  private let loop: AvahiLoop
  private var splitter = FrameSplitter(bodyLimit: 1 << 20)
  private var orders: Orders?
  private var port = PortStatus()
  private var publisher: Publisher?
  private var browser: Browser?
  private var unreported: [PeerID: Finding] = [:]
  private var reportTime: ContinuousClock.Instant?

  init() throws { loop = try AvahiLoop(input: STDIN_FILENO, tickInterval: PortStatus.interval) }

  func run() throws {
    // Releasing the last user of the server sends the goodbyes.
    defer { (publisher, browser) = (nil, nil) }
    while true {
      switch try loop.next(by: reportTime) {
      case .input:
        guard let bytes = try readInput() else { return }
        for frame in try splitter.split(bytes) { try obey(Orders(wireBytes: frame.body)) }
      case .tick:
        if !port.obstacles.isEmpty, PortReservation().status != port { try closeServer() }
        if let orders, browser == nil { try obey(orders) } else { try tell(port) }
      case .network:
        break
      }
      try reportFindings()
    }
  }

  private func reportFindings() throws(SystemError) {
    for finding in browser?.takeChanges() ?? [] { unreported[finding.id] = finding }
    if reportTime == nil, !unreported.isEmpty { reportTime = .now + Self.gatheringTime }
    guard let reportTime, reportTime <= .now else { return }
    for finding in unreported.values { try tell(finding) }
    (unreported, self.reportTime) = ([:], nil)
  }

  private func obey(_ orders: Orders) throws {
    self.orders = orders
    if orders.isIdle {
      try closeServer()
    } else if browser == nil {
      try openServer(for: orders)
    }
    try publisher?.publish(
      orders.publication?.records(of: orders.id, names: ServiceNames(orders.service)) ?? [])
    browser?.follow(others: orders.isBrowsing)
    try tell(port)
  }

  private func openServer(for orders: Orders) throws {
    let reservation = PortReservation()
    defer { withExtendedLifetime(reservation) {} }
    port = reservation.status
    guard port.isUsable else { return }
    let server = try AvahiServer(
      on: loop, hostName: orders.id.rawValue, interfaceNames: orders.interfaceNames, port: port)
    publisher = Publisher(server: server)
    browser = try Browser(server: server, names: ServiceNames(orders.service), ownID: orders.id)
  }

  private func closeServer() throws {
    if browser != nil { try tell(CacheLost()) }
    (publisher, browser, port, unreported) = (nil, nil, PortStatus(), [:])
  }

  /// Nil once the parent has finished or died.
  private func readInput() throws(SystemError) -> ArraySlice<UInt8>? {
    var buffer = [UInt8](repeating: 0, count: 4096)
    let count = try systemCall("read orders") { read(STDIN_FILENO, &buffer, buffer.count) }
    return count == 0 ? nil : buffer.prefix(count)
  }

  private func tell(_ frame: some Frame) throws(SystemError) {
    var rest = frame.framed[...]
    while !rest.isEmpty {
      let written = try systemCall("report to the gateway") {
        rest.withUnsafeBytes { write(STDIN_FILENO, $0.baseAddress, $0.count) }
      }
      rest = rest.dropFirst(written)
    }
  }
}
