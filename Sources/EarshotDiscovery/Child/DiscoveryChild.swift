internal import CAvahi
import EarshotIO
import EarshotProtocol
import Glibc

/// The whole life of the process that speaks multicast DNS. Its standard input is its parent.
package func runDiscoveryChild() -> Never {
  var input = stat()
  guard fstat(STDIN_FILENO, &input) == 0, input.st_mode & S_IFMT == S_IFSOCK else {
    Log.error("A gateway starts this command by itself. To start a gateway, run `earshot`.")
    exit(2)
  }
  // The parent made both ends of the socket non-blocking.
  _ = fcntl(STDIN_FILENO, F_SETFL, 0)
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
    exit(1)
  }
}

/// Carries out the parent's orders, on the one thread that Avahi's core allows.
private final class DiscoveryChild {
  private let loop: AvahiLoop
  private var splitter = FrameSplitter(bodyLimit: 1 << 20)
  private var orders: Orders?
  private var port = PortStatus()
  private var publisher: Publisher?
  private var browser: Browser?

  init() throws { loop = try AvahiLoop(input: STDIN_FILENO, tickInterval: PortStatus.interval) }

  func run() throws {
    // Releasing the last user of the server sends the goodbyes.
    defer { (publisher, browser) = (nil, nil) }
    while true {
      switch try loop.next() {
      case .input:
        guard let bytes = try readInput() else { return }
        for frame in try splitter.split(bytes) { try obey(Orders(wireBytes: frame.body)) }
      case .tick:
        if !port.obstacles.isEmpty, PortReservation().status != port { try closeServer() }
        if let orders, browser == nil { try obey(orders) } else { try tell(port) }
      case .network:
        break
      }
      for finding in browser?.takeChanges() ?? [] { try tell(finding) }
    }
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
    browser?.follow(only: orders.isBrowsing ? nil : orders.id)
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
    browser = try Browser(server: server, names: ServiceNames(orders.service))
  }

  private func closeServer() throws {
    if browser != nil { try tell(CacheLost()) }
    (publisher, browser, port) = (nil, nil, PortStatus())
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
