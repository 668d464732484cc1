internal import CAvahi
import EarshotIO
import Glibc

/// Avahi's event loop, one turn at a time, so that callbacks only take notes and never free anything.
///
/// It lives as long as the process.
final class AvahiLoop {
  enum Turn { case input, tick, network }

  let api: UnsafePointer<AvahiPoll>
  private let poll: OpaquePointer
  private let tickMilliseconds: UInt32
  private var timer: OpaquePointer?
  private var turn = Turn.network

  init(input: Int32, tickInterval: Duration) throws(AvahiError) {
    // Avahi draws its delays from `rand`. Unseeded, all gateways would ask and answer in unison.
    srand(.random(in: 0 ... .max))
    guard let poll = avahi_simple_poll_new() else { throw AvahiError(AVAHI_ERR_NO_MEMORY) }
    self.poll = poll
    api = avahi_simple_poll_get(poll)
    tickMilliseconds = UInt32(tickInterval / .milliseconds(1))
    let context = Unmanaged.passRetained(self).toOpaque()
    let watch = api.pointee.watch_new(
      api, input, AVAHI_WATCH_IN, { _, _, _, context in AvahiLoop.note(.input, in: context) },
      context)
    timer = api.pointee.timeout_new(
      api, nil, { _, context in AvahiLoop.note(.tick, in: context) }, context)
    guard watch != nil, timer != nil else { throw AvahiError(AVAHI_ERR_NO_MEMORY) }
    scheduleTick()
  }

  /// Waits for one thing to happen, or for `deadline`. A `network` turn leaves nothing to do.
  func next(by deadline: ContinuousClock.Instant?) throws(SystemError) -> Turn {
    let timeout = deadline.map { Int32(max(0, ($0 - .now) / .milliseconds(1)).rounded(.up)) }
    turn = .network
    guard avahi_simple_poll_iterate(poll, timeout ?? -1) == 0 else {
      throw SystemError("wait for packets")
    }
    if turn == .tick { scheduleTick() }
    return turn
  }

  private func scheduleTick() {
    var time = timeval()
    avahi_elapse_time(&time, tickMilliseconds, 0)
    api.pointee.timeout_update(timer, &time)
  }

  private static func note(_ turn: Turn, in context: UnsafeMutableRawPointer?) {
    guard let context else { return }
    Unmanaged<AvahiLoop>.fromOpaque(context).takeUnretainedValue().turn = turn
  }
}
