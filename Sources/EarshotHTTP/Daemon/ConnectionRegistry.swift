internal import CMicroHTTPD
import EarshotRuntime
import EarshotSystem
import Glibc

/// A server's open connections, which it monitors for disconnects and slow requests.
///
/// libmicrohttpd notices neither that the client of a suspended connection has left, nor that a
/// client sends its request a byte at a time.
final class ConnectionRegistry: Sendable {
  private struct State {
    var open: [UInt64: HTTPConnection] = [:]
    var lastSerial: UInt64 = 0
    var isStopping = false
    var monitors: [Task<Void, Never>] = []
    /// An epoll set that reports clients that hang up. Nil after `end`.
    var poller: AsyncDescriptor?
  }

  let limiter: Locked<ConnectionLimiter>

  private let state = Locked(State())
  private let context: ServerContext

  init(_ context: ServerContext) throws(SystemError) {
    self.context = context
    // Half the descriptors are kept for peers, files and the database.
    let share = AsyncDescriptor.processLimit / 2
    limiter = Locked(
      ConnectionLimiter(
        limit: min(context.options.connectionLimit, share),
        requestsPerAddress: context.options.requestsPerAddress))
    let poller = AsyncDescriptor(
      owning: try systemCall("watch HTTP clients") { epoll_create1(Int32(EPOLL_CLOEXEC)) })
    let monitors = [
      context.runtime.spawn { await self.watchDisconnects(poller) },
      context.runtime.spawn { await self.closeOverdueConnections() },
    ]
    state.withLock { ($0.monitors, $0.poller) = (monitors, poller) }
  }

  var count: Int { state.withLock { $0.open.count } }

  func add(_ handle: OpaquePointer) -> HTTPConnection {
    let connection = state.withLock { state in
      state.lastSerial += 1
      let connection = HTTPConnection(
        handle, serial: state.lastSerial, context: context, limiter: limiter)
      state.open[connection.serial] = connection
      if state.isStopping { connection.suspension.end() }
      return connection
    }
    drop(limiter.withLock { $0.add(connection.serial) })
    if !control(EPOLL_CTL_ADD, connection) {
      Log.warning("\(SystemError("watch an HTTP client"))")
      connection.socket.shutDown()
    }
    return connection
  }

  func remove(_ connection: HTTPConnection) {
    _ = control(EPOLL_CTL_DEL, connection)
    connection.socket.forget()
    connection.endTransaction()
    state.withLock { $0.open[connection.serial] = nil }
    limiter.withLock { $0.remove(connection.serial) }
  }

  /// False if every connection is busy.
  func evictLongestIdle() -> Bool {
    let serial = limiter.withLock { $0.takeLongestIdle() }
    drop(serial)
    return serial != nil
  }

  /// Nil once the server is stopping.
  func beginTransaction(on connection: HTTPConnection, head: RequestHead) -> HTTPTransaction? {
    guard !state.withLock({ $0.isStopping }) else { return nil }
    return connection.begin(HTTPTransaction(head, on: connection))
  }

  /// Cancels the handlers, waits up to `grace` for them, and ends every `Suspension` for good.
  func end(grace: Duration) async {
    let monitors = state.withLock { state in
      (state.isStopping, state.poller) = (true, nil)
      return state.monitors
    }
    for monitor in monitors { monitor.cancel() }
    for connection in all { connection.transaction?.cancel() }
    let deadline = context.runtime.now + grace
    while all.contains(where: { $0.transaction != nil }), context.runtime.now < deadline,
      await context.runtime.sleep(for: .milliseconds(5))
    {}
    for connection in all { connection.suspension.end() }
  }

  private var all: [HTTPConnection] { state.withLock { Array($0.open.values) } }

  /// Adds the connection to `poller` or removes it. Returns false if that fails.
  private func control(_ operation: Int32, _ connection: HTTPConnection) -> Bool {
    guard let poller = state.withLock({ $0.poller }) else { return true }
    var event = epoll_event(
      events: EPOLLRDHUP.rawValue | EPOLLONESHOT.rawValue,
      data: epoll_data_t(u64: connection.serial))
    return epoll_ctl(poller.number, operation, earshot_mhd_socket(connection.handle), &event) == 0
  }

  private func drop(_ serial: UInt64?) {
    guard let serial else { return }
    state.withLock { $0.open[serial] }?.socket.shutDown()
  }

  @Network private func watchDisconnects(_ poller: AsyncDescriptor) async {
    var events = [epoll_event](repeating: epoll_event(), count: 64)
    do {
      while true {
        try await poller.wait(until: .readable)
        let count = epoll_wait(poller.number, &events, Int32(events.count), 0)
        for event in events.prefix(max(0, Int(count))) {
          let isReset = event.events & (EPOLLHUP.rawValue | EPOLLERR.rawValue) != 0
          state.withLock { $0.open[event.data.u64] }?.clientDisconnected(
            isReset ? .reset : .halfClosed)
        }
      }
    } catch {
      if !Task.isCancelled { Log.error("HTTP clients that leave go unnoticed: \(error)") }
    }
  }

  @Network private func closeOverdueConnections() async {
    while await context.runtime.sleep(for: context.options.firstRequestTimeout / 2) {
      for connection in all where connection.isOverdue { connection.socket.shutDown() }
    }
  }
}
