internal import CAvahi
import EarshotSystem
import Glibc

/// Steps Avahi's event loop, so that callbacks only record changes and never free anything.
///
/// It lives as long as the process.
final class AvahiLoop {
  enum LoopEvent { case input, tick, network }

  let api: UnsafePointer<AvahiPoll>
  private let poll: OpaquePointer
  private let tickMilliseconds: UInt32
  private var timer: OpaquePointer?
  private var event = LoopEvent.network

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

  /// Waits for one event, or until `deadline`. Avahi has already handled a `network` event.
  func next(by deadline: Instant?) throws(SystemError) -> LoopEvent {
    let timeout = deadline.map { Int32(max(0, ($0 - .now) / .milliseconds(1)).rounded(.up)) }
    event = .network
    guard avahi_simple_poll_iterate(poll, timeout ?? -1) == 0 else {
      throw SystemError("wait for packets")
    }
    if event == .tick { scheduleTick() }
    return event
  }

  private func scheduleTick() {
    var time = timeval()
    avahi_elapse_time(&time, tickMilliseconds, 0)
    api.pointee.timeout_update(timer, &time)
  }

  private static func note(_ event: LoopEvent, in context: UnsafeMutableRawPointer?) {
    guard let context else { return }
    Unmanaged<AvahiLoop>.fromOpaque(context).takeUnretainedValue().event = event
  }
}
