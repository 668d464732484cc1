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
    var awaitsRequestSince: ContinuousClock.Instant? = .now
  }

  let handle: OpaquePointer
  let serial: UInt64
  let socket: ClientSocket
  let suspension: Suspension

  private let idleTimeout: Duration
  private let state = Locked(State())
  /// Used in the library's callbacks only.
  private var timesOut = true

  init(_ handle: OpaquePointer, serial: UInt64, idleTimeout: Duration) {
    self.handle = handle
    self.serial = serial
    self.idleTimeout = idleTimeout
    socket = ClientSocket(earshot_mhd_socket(handle))
    suspension = Suspension(of: handle)
  }

  var exchange: Exchange? { state.withLock { $0.exchange } }
  var departure: Departure? { state.withLock { $0.departure } }

  /// Whether the client has had long enough to send a request.
  var isOverdue: Bool {
    state.withLock { $0.awaitsRequestSince }.map { $0 + idleTimeout < .now } ?? false
  }

  func begin(_ exchange: Exchange) -> Exchange {
    state.withLock { $0.exchange = exchange }
    return exchange
  }

  func requestArrived() { state.withLock { $0.awaitsRequestSince = nil } }

  /// Call it in a callback only.
  func endExchange() {
    let ended = state.withLock { state in
      state.awaitsRequestSince = .now
      return state.exchange.take()
    }
    guard let ended else { return }
    ended.abandon()
    setTimesOut(true)
  }

  /// Call it in a callback only.
  func setTimesOut(_ wanted: Bool) {
    guard wanted != timesOut else { return }
    timesOut = wanted
    earshot_mhd_set_timeout(handle, wanted ? idleTimeout.wholeSeconds : 0)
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
