internal import CMicroHTTPD
import EarshotIO

/// One client's connection, which carries one exchange after another.
///
/// Safe to share because its state is locked, and `handle` is for the library's callbacks alone.
final class Connection: @unchecked Sendable {
  enum Departure {
    /// The client sends no more, but what it has sent can still be read.
    case hungUp
    case reset
  }

  private struct State {
    var exchange: Exchange?
    var departure: Departure?
    /// When the request that is awaited has to be there.
    var deadline: ContinuousClock.Instant?
  }

  let handle: OpaquePointer
  let serial: UInt64
  let socket: ClientSocket
  let suspension: Suspension
  let options: HTTPServer.Options

  private let occupancy: Locked<Occupancy>
  private let state: Locked<State>
  /// Used in the library's callbacks only.
  private var timeout: UInt32
  /// Set in the callback that hands the socket over.
  var isUpgraded = false

  init(
    _ handle: OpaquePointer, serial: UInt64, options: HTTPServer.Options,
    occupancy: Locked<Occupancy>
  ) {
    self.handle = handle
    self.serial = serial
    self.options = options
    self.occupancy = occupancy
    timeout = options.idleTimeout.wholeSeconds
    state = Locked(State(deadline: .now + options.firstRequestTimeout))
    socket = ClientSocket(earshot_mhd_socket(handle))
    suspension = Suspension(of: handle)
  }

  var exchange: Exchange? { state.withLock { $0.exchange } }
  var departure: Departure? { state.withLock { $0.departure } }

  /// Whether the client has had long enough to send a request.
  var isOverdue: Bool {
    state.withLock { $0.deadline }.map { $0 < .now } ?? false
  }

  func begin(_ exchange: Exchange) -> Exchange {
    state.withLock { state in
      state.exchange = exchange
      state.deadline = .now + options.idleTimeout
    }
    return exchange
  }

  /// False if the server has no place for one more request.
  func beginWork() -> Bool {
    state.withLock { $0.deadline = nil }
    return occupancy.withLock { $0.beginWork(for: serial) }
  }

  /// What is left is up to the client, so the connection may have to make way for another.
  func endWork() { occupancy.withLock { $0.endWork(for: serial) } }

  /// Call it in a callback only.
  func endExchange() {
    let ended = state.withLock { state in
      state.deadline = .now + options.idleTimeout
      return state.exchange.take()
    }
    guard let ended else { return }
    ended.abandon()
    endWork()
    // The library ends an upgraded exchange under the lock that setting a time-out takes.
    if !isUpgraded { setTimesOut(true) }
  }

  /// Call it in a callback only.
  func setTimesOut(_ wanted: Bool) {
    setTimeout(wanted ? options.idleTimeout.wholeSeconds : 0)
  }

  /// Call it in a callback that is about to suspend a request.
  ///
  /// The library reads from a resumed connection first, and closes it unanswered if the client has
  /// ended its side. Only one with a time-out of its own gets its callback before that read.
  func prepareToWait() {
    if timeout == options.idleTimeout.wholeSeconds { setTimeout(timeout + 1) }
  }

  private func setTimeout(_ seconds: UInt32) {
    guard seconds != timeout else { return }
    timeout = seconds
    earshot_mhd_set_timeout(handle, seconds)
  }

  @Network func clientLeft(_ departure: Departure) {
    state.withLock { $0.departure = departure }
    exchange?.noticeDeparture()
    // The library's edge-triggered epoll misses an end that arrives together with the last bytes.
    Task { [socket] in
      while await pause(for: .milliseconds(100)), socket.signalEndOfInput() {}
    }
  }
}

extension HTTPServer.Options {
  /// A client that connects has something to ask, so it gets less time than one that stays on.
  var firstRequestTimeout: Duration { min(idleTimeout, .seconds(10)) }
}
