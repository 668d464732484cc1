internal import CLinux
import Glibc

/// The actor of all networking state. It runs on the one thread that waits in epoll.
@globalActor
package actor Network {
  package static let shared = Network()

  package nonisolated var unownedExecutor: UnownedSerialExecutor {
    EventLoop.shared.asUnownedSerialExecutor()
  }

  /// Runs `work` on the actor, after everything that was posted before it. Tasks give no such order.
  package static func post(_ work: @escaping @Network () -> Void) {
    EventLoop.shared.post(onLoopThread(work))
  }

  /// Lets everything else that is ready have a turn.
  package static func yield() async {
    await withCheckedContinuation { continuation in post { continuation.resume() } }
  }

  /// From now on the actor's thread also runs what Swift would give to its pool of threads, so
  /// nothing but a `Worker` may block or compute for long.
  ///
  /// Swift resumes every continuation on the pool, even if the task then goes straight back to an
  /// actor. That makes each wait cost the waking of one more thread.
  package static func replaceThreadPool() {
    earshot_divert_pool { job, _ in
      EventLoop.shared.enqueue(ExecutorJob(unsafeBitCast(job, to: UnownedJob.self)))
    }
  }

  /// The loop's thread is the actor, so running there is all that the isolation asks for.
  static func onLoopThread(_ work: @escaping @Network () -> Void) -> @Sendable () -> Void {
    unsafeBitCast(work, to: (@Sendable () -> Void).self)
  }
}

/// One thread that alternates between posted work, timers, and descriptors that have become ready.
final class EventLoop: SerialExecutor {
  static let shared = EventLoop()

  private struct Inbox {
    var work: [@Sendable () -> Void] = []
    var timers = TimerList()
    var isAsleep = false
    var thread: pthread_t?
  }

  private let epoll = epoll_create1(Int32(EPOLL_CLOEXEC))
  private let doorbell = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
  private let inbox = Locked(Inbox())
  private let watchers = Locked<[Int32: @Sendable (UInt32) -> Void]>([:])

  private init() {
    // A write to a closed connection is to be an error of that write, and not the process's end.
    signal(SIGPIPE, SIG_IGN)
    var event = epoll_event(events: EPOLLIN.rawValue, data: epoll_data_t(fd: doorbell))
    let status = epoll_ctl(epoll, EPOLL_CTL_ADD, doorbell, &event)
    precondition(status == 0, "\(SystemError("start the event loop"))")
    startThread(named: "network") { self.run() }
  }

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    post { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
  }

  func checkIsolated() {
    precondition(inbox.withLock { $0.thread } == pthread_self(), "not on the network thread")
  }

  func post(_ work: @escaping @Sendable () -> Void) { deliver { $0.work.append(work) } }

  func schedule(at deadline: ContinuousClock.Instant, _ work: @escaping @Sendable () -> Void) -> Int
  {
    deliver { $0.timers.add(at: deadline, work) }
  }

  /// Returns the timer's work unless it is too late to stop it.
  @discardableResult
  func unschedule(_ timer: Int) -> (@Sendable () -> Void)? {
    inbox.withLock { $0.timers.remove(timer) }
  }

  private func deliver<Result>(_ change: (inout Inbox) -> Result) -> Result {
    let (result, wasAsleep) = inbox.withLock { inbox in
      defer { inbox.isAsleep = false }
      return (change(&inbox), inbox.isAsleep)
    }
    if wasAsleep { eventfd_write(doorbell, 1) }
    return result
  }

  /// Has `handler` called on the loop's thread each time that an `arm` of `descriptor` fires.
  func watch(_ descriptor: Int32, _ handler: @escaping @Sendable (UInt32) -> Void) {
    watchers.withLock { $0[descriptor] = handler }
  }

  /// Asks to hear once of `events`, in place of whatever was asked before.
  func arm(_ descriptor: Int32, for events: UInt32) throws(SystemError) {
    var event = epoll_event(
      events: events | EPOLLONESHOT.rawValue, data: epoll_data_t(fd: descriptor))
    if epoll_ctl(epoll, EPOLL_CTL_MOD, descriptor, &event) == 0 { return }
    try systemCall("wait for a connection") { epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event) }
  }

  func forget(_ descriptor: Int32) {
    epoll_ctl(epoll, EPOLL_CTL_DEL, descriptor, nil)
    watchers.withLock { $0[descriptor] = nil }
  }

  private func run() {
    inbox.withLock { $0.thread = pthread_self() }
    var events = [epoll_event](repeating: epoll_event(), count: 64)
    var batch: [@Sendable () -> Void] = []
    while true {
      inbox.withLock { inbox in
        swap(&inbox.work, &batch)
        batch += inbox.timers.takeDue()
      }
      for work in batch { work() }
      batch.removeAll(keepingCapacity: true)

      let timeout = inbox.withLock { inbox in
        inbox.isAsleep = inbox.work.isEmpty
        return inbox.isAsleep ? inbox.timers.millisecondsToWait : 0
      }
      let count = epoll_wait(epoll, &events, Int32(events.count), timeout)
      inbox.withLock { $0.isAsleep = false }
      for event in events.prefix(max(0, Int(count))) { dispatch(event) }
    }
  }

  private func dispatch(_ event: epoll_event) {
    if event.data.fd == doorbell {
      var rings: eventfd_t = 0
      eventfd_read(doorbell, &rings)
    } else {
      watchers.withLock { $0[event.data.fd] }?(event.events)
    }
  }
}
