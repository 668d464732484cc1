internal import CMicroHTTPD
import EarshotRuntime
import EarshotSystem

/// One client's connection, which carries one `HTTPTransaction` after another.
///
/// Safe to share because its state is locked, and `handle` is for the library's callbacks alone.
final class HTTPConnection: @unchecked Sendable {
  enum Disconnect {
    /// A half-close: the client sends no more, but what it has sent can still be read.
    case halfClosed
    case reset
  }

  private struct State {
    var transaction: HTTPTransaction?
    var disconnect: Disconnect?
    /// When the next request must have arrived. Nil while a handler runs.
    var deadline: Instant?
  }

  let handle: OpaquePointer
  let serial: UInt64
  let socket: ClientSocket
  let suspension: Suspension
  let context: ServerContext

  private let limiter: Locked<ConnectionLimiter>
  private let state: Locked<State>
  /// Used in the library's callbacks only.
  private var timeout: UInt32
  /// Set in the callback that hands the socket over.
  var isUpgraded = false

  init(
    _ handle: OpaquePointer, serial: UInt64, context: ServerContext,
    limiter: Locked<ConnectionLimiter>
  ) {
    self.handle = handle
    self.serial = serial
    self.context = context
    self.limiter = limiter
    timeout = context.options.idleTimeout.wholeSeconds
    state = Locked(State(deadline: context.runtime.now + context.options.firstRequestTimeout))
    let number = earshot_mhd_socket(handle)
    socket = ClientSocket(
      number, tls: context.tlsClients.withLock { $0.removeValue(forKey: number) })
    suspension = Suspension(of: handle)
  }

  var transaction: HTTPTransaction? { state.withLock { $0.transaction } }
  var disconnect: Disconnect? { state.withLock { $0.disconnect } }

  /// Whether the client has missed its deadline for sending a request.
  var isOverdue: Bool {
    state.withLock { $0.deadline }.map { $0 < context.runtime.now } ?? false
  }

  func begin(_ transaction: HTTPTransaction) -> HTTPTransaction {
    state.withLock { state in
      state.transaction = transaction
      state.deadline = context.runtime.now + context.options.idleTimeout
    }
    return transaction
  }

  /// Returns false if the server has too many requests in progress.
  func markBusy() -> Bool {
    state.withLock { $0.deadline = nil }
    return limiter.withLock { $0.markBusy(for: serial, from: socket.remoteAddress?.host) }
  }

  /// From now on the connection only waits for its client, so `ConnectionLimiter` may evict it.
  func markIdle() { limiter.withLock { $0.markIdle(for: serial) } }

  /// Call it in a callback only.
  func endTransaction() {
    let ended = state.withLock { state in
      state.deadline = context.runtime.now + context.options.idleTimeout
      return state.transaction.take()
    }
    guard let ended else { return }
    ended.abandon()
    markIdle()
    // The library ends an upgraded exchange under the lock that setting a time-out takes.
    if !isUpgraded { setTimesOut(true) }
  }

  /// Call it in a callback only.
  func setTimesOut(_ wanted: Bool) {
    setTimeout(wanted ? context.options.idleTimeout.wholeSeconds : 0)
  }

  /// Call it in a callback that is about to suspend a request.
  ///
  /// The library reads from a resumed connection first, and closes it unanswered if the client has
  /// ended its side. Only one with a time-out of its own gets its callback before that read.
  func prepareToWait() {
    if timeout == context.options.idleTimeout.wholeSeconds { setTimeout(timeout + 1) }
  }

  private func setTimeout(_ seconds: UInt32) {
    guard seconds != timeout else { return }
    timeout = seconds
    earshot_mhd_set_timeout(handle, seconds)
  }

  @Network func clientDisconnected(_ disconnect: Disconnect) {
    state.withLock { $0.disconnect = disconnect }
    transaction?.handleDisconnect()
    // libmicrohttpd's edge-triggered epoll misses a FIN that arrives with the last bytes.
    context.runtime.spawn { [socket, context] in
      while await context.runtime.sleep(for: .milliseconds(100)), socket.signalEndOfInput() {}
    }
  }
}
