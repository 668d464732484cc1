internal import CMicroHTTPD
import EarshotIO
import Glibc

/// The open connections of a server, and the watch kept on them.
///
/// The library notices neither that the client of a suspended connection has left, nor that one is
/// sending its request a byte at a time.
final class Connections: Sendable {
  private struct State {
    var open: [UInt64: Connection] = [:]
    var lastSerial: UInt64 = 0
    var isEnding = false
    var watches: [Task<Void, Never>] = []
  }

  let occupancy: Locked<Occupancy>

  private let state = Locked(State())
  private let departures: AsyncDescriptor
  private let options: HTTPServer.Options
  private let handler: Handler

  init(options: HTTPServer.Options, handler: @escaping Handler) throws(SystemError) {
    self.options = options
    self.handler = handler
    // The other half is for peers, files and the database, which clients must not starve.
    let share = sysconf(Int32(_SC_OPEN_MAX)) / 2
    occupancy = Locked(Occupancy(limit: min(options.connectionLimit, share)))
    departures = AsyncDescriptor(
      owning: try systemCall("watch HTTP clients") { epoll_create1(Int32(EPOLL_CLOEXEC)) })
    let watches = [Task { await watchDepartures() }, Task { await dropDawdlers() }]
    state.withLock { $0.watches = watches }
  }

  var count: Int { state.withLock { $0.open.count } }

  func add(_ handle: OpaquePointer) -> Connection {
    let connection = state.withLock { state in
      state.lastSerial += 1
      let connection = Connection(
        handle, serial: state.lastSerial, options: options, occupancy: occupancy)
      state.open[connection.serial] = connection
      if state.isEnding { connection.suspension.end() }
      return connection
    }
    drop(occupancy.withLock { $0.add(connection.serial) })
    var event = epoll_event(
      events: EPOLLRDHUP.rawValue | EPOLLONESHOT.rawValue,
      data: epoll_data_t(u64: connection.serial))
    if epoll_ctl(departures.number, EPOLL_CTL_ADD, earshot_mhd_socket(handle), &event) != 0 {
      Log.warning("\(SystemError("watch an HTTP client"))")
      connection.socket.shutDown()
    }
    return connection
  }

  func remove(_ connection: Connection) {
    epoll_ctl(departures.number, EPOLL_CTL_DEL, earshot_mhd_socket(connection.handle), nil)
    connection.socket.forget()
    connection.endExchange()
    state.withLock { $0.open[connection.serial] = nil }
    occupancy.withLock { $0.remove(connection.serial) }
  }

  /// False if every connection is busy.
  func dropLongestIdle() -> Bool {
    let serial = occupancy.withLock { $0.takeLongestIdle() }
    drop(serial)
    return serial != nil
  }

  /// Nil once the server is stopping.
  func beginExchange(on connection: Connection, head: RequestHead) -> Exchange? {
    guard !state.withLock({ $0.isEnding }) else { return nil }
    return connection.begin(Exchange(head, on: connection, handler: handler))
  }

  /// Afterwards no connection is suspended, and none will be again.
  func end(grace: Duration) async {
    let watches = state.withLock { state in
      state.isEnding = true
      return state.watches
    }
    for watch in watches { watch.cancel() }
    for connection in all { connection.exchange?.cancel() }
    let deadline = ContinuousClock.now + grace
    while all.contains(where: { $0.exchange != nil }), .now < deadline,
      await pause(for: .milliseconds(5))
    {}
    for connection in all { connection.suspension.end() }
  }

  private var all: [Connection] { state.withLock { Array($0.open.values) } }

  private func drop(_ serial: UInt64?) {
    guard let serial else { return }
    state.withLock { $0.open[serial] }?.socket.shutDown()
  }

  @Network private func watchDepartures() async {
    var events = [epoll_event](repeating: epoll_event(), count: 64)
    do {
      while true {
        try await departures.wait(until: .readable)
        let count = epoll_wait(departures.number, &events, Int32(events.count), 0)
        for event in events.prefix(max(0, Int(count))) {
          let isReset = event.events & (EPOLLHUP.rawValue | EPOLLERR.rawValue) != 0
          state.withLock { $0.open[event.data.u64] }?.clientLeft(isReset ? .reset : .hungUp)
        }
      }
    } catch {
      if !Task.isCancelled { Log.error("HTTP clients that leave go unnoticed: \(error)") }
    }
  }

  @Network private func dropDawdlers() async {
    while await pause(for: options.firstRequestTimeout / 2) {
      for connection in all where connection.isOverdue { connection.socket.shutDown() }
    }
  }
}
