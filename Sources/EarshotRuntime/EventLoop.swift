internal import CLinux
import EarshotSystem
import Glibc

/// One thread that alternates between posted work, timers, and descriptors that have become ready.
///
/// It is a `TaskExecutor` as well as the actor's executor. Swift resumes every continuation on the
/// task's executor, even if the task then goes straight back to an actor, so with Swift's own pool
/// of threads each wait would cost the waking of one more thread.
final class EventLoop: SerialExecutor, TaskExecutor {
  static let shared = EventLoop()

  /// A pause of the process that is longer than this always makes the loop wake late, which is how
  /// `RunningClock` notices it.
  private static let longestSleep = Duration.seconds(5)
  /// While work is waiting, descriptors are polled no more often than this. One message takes several
  /// turns, and a system call between each two would only slow it down.
  private static let pollInterval = Duration.microseconds(250)

  private struct Pending {
    var work: [@Sendable () -> Void] = []
    var idleWork: [@Sendable () -> Void] = []
    var timers = TimerList()
    var isAsleep = false
    var thread: pthread_t?
  }

  private let epoll = epoll_create1(Int32(EPOLL_CLOEXEC))
  private let wakeDescriptor = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
  private let pending = Locked(Pending())
  private let watchers = Locked<[Int32: @Sendable (UInt32) -> Void]>([:])

  private init() {
    // A write to a closed connection is to be an error of that write, and not the process's end.
    signal(SIGPIPE, SIG_IGN)
    var event = epoll_event(events: EPOLLIN.rawValue, data: epoll_data_t(fd: wakeDescriptor))
    let status = epoll_ctl(epoll, EPOLL_CTL_ADD, wakeDescriptor, &event)
    precondition(status == 0, "\(SystemError("start the event loop"))")
    SpareThread.reserve()
    startEssentialThread(named: "network") { self.run() }
  }

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    post {
      job.runSynchronously(
        isolatedTo: self.asUnownedSerialExecutor(), taskExecutor: self.asUnownedTaskExecutor())
    }
  }

  func checkIsolated() {
    precondition(pending.withLock { $0.thread } == pthread_self(), "not on the network thread")
  }

  func post(_ work: @escaping @Sendable () -> Void) { deliver { $0.work.append(work) } }

  func whenIdle(_ work: @escaping @Sendable () -> Void) { deliver { $0.idleWork.append(work) } }

  func schedule(at deadline: Instant, _ work: @escaping @Sendable () -> Void) -> TimerID {
    deliver { $0.timers.add(at: deadline, work) }
  }

  /// Returns the timer's work unless it is too late to stop it.
  @discardableResult
  func unschedule(_ timer: TimerID) -> (@Sendable () -> Void)? {
    pending.withLock { $0.timers.remove(timer) }
  }

  private func deliver<Result>(_ change: (inout Pending) -> Result) -> Result {
    let (result, wasAsleep) = pending.withLock { pending in
      defer { pending.isAsleep = false }
      return (change(&pending), pending.isAsleep)
    }
    if wasAsleep { eventfd_write(wakeDescriptor, 1) }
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
    pending.withLock { $0.thread = pthread_self() }
    SpareThread.markCallerAsEventLoop()
    var events = [epoll_event](repeating: epoll_event(), count: 64)
    var batch: [@Sendable () -> Void] = []
    while true {
      var now = RunningClock.now
      let nextPoll = now + Self.pollInterval
      repeat {
        pending.withLock { pending in
          swap(&pending.work, &batch)
          if batch.isEmpty { swap(&pending.idleWork, &batch) }
          batch += pending.timers.takeDue(at: now)
        }
        for work in batch { work() }
        batch.removeAll(keepingCapacity: true)
        now = RunningClock.now
      } while now < nextPoll && pending.withLock { !$0.work.isEmpty }

      let timeout = pending.withLock { pending in
        pending.isAsleep = pending.work.isEmpty && pending.idleWork.isEmpty
        return pending.isAsleep ? Self.milliseconds(from: now, until: pending.timers.earliest) : 0
      }
      if timeout > 0 { RunningClock.expectReading(within: .milliseconds(timeout)) }
      let count = epoll_wait(epoll, &events, Int32(events.count), timeout)
      pending.withLock { $0.isAsleep = false }
      for event in events.prefix(max(0, Int(count))) { dispatch(event) }
    }
  }

  private static func milliseconds(from now: Instant, until deadline: Instant?) -> Int32 {
    let sleep = deadline.map { min($0 - now, longestSleep) } ?? longestSleep
    return Int32(max(0, sleep / .milliseconds(1)).rounded(.up))
  }

  private func dispatch(_ event: epoll_event) {
    if event.data.fd == wakeDescriptor {
      var count: eventfd_t = 0
      eventfd_read(wakeDescriptor, &count)
    } else {
      watchers.withLock { $0[event.data.fd] }?(event.events)
    }
  }
}
