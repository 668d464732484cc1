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
  private let loop: AvahiLoop
  private var splitter = FrameSplitter(bodyLimit: 1 << 20)
  private var orders: Orders?
  private var port = PortStatus()
  private var station: Station?

  init() throws { loop = try AvahiLoop(input: STDIN_FILENO, tickInterval: PortStatus.interval) }

  func run() throws {
    // Releasing the station sends the goodbyes.
    defer { station = nil }
    while true {
      switch try loop.next(by: station?.nextDeadline) {
      case .input:
        guard let bytes = try readInput() else { return }
        for frame in try splitter.split(bytes) { try obey(Orders(wireBytes: frame.body)) }
      case .tick:
        if !port.obstacles.isEmpty, PortReservation().status != port { try closeStation() }
        if let orders, station == nil { try obey(orders) } else { try tell(port) }
      case .network:
        break
      }
      for finding in station?.advance(to: .now) ?? [] { try tell(finding) }
    }
  }

  private func obey(_ orders: Orders) throws {
    self.orders = orders
    if orders.isIdle {
      try closeStation()
    } else if station == nil {
      try openStation(for: orders)
    }
    try station?.obey(orders)
    try tell(port)
  }

  private func openStation(for orders: Orders) throws {
    let reservation = PortReservation()
    defer { withExtendedLifetime(reservation) {} }
    port = reservation.status
    if port.isUsable { station = try Station(orders, on: loop, port: port) }
  }

  private func closeStation() throws {
    if station != nil { try tell(CacheLost()) }
    (station, port) = (nil, PortStatus())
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
