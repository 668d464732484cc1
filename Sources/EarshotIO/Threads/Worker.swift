import Glibc

/// A thread of its own for work that blocks or takes long: SQLite, files, bulk encryption.
///
/// Use it as an actor's executor, or hand it closures. Its thread ends when it is released.
package final class Worker: SerialExecutor {
  private let queue = WorkQueue()

  package init(named name: String) {
    startThread(named: name) { [queue] in
      while let work = queue.next() { work() }
    }
  }

  deinit { queue.push(nil) }

  /// Runs `work` after everything that was posted before it.
  package func post(_ work: @escaping @Sendable () -> Void) { queue.push(work) }

  package func run<Value: Sendable, Failure: Error>(
    _ work: @escaping @Sendable () throws(Failure) -> Value
  ) async throws(Failure) -> Value {
    let result: Result<Value, Failure> = await withCheckedContinuation { continuation in
      post { continuation.resume(returning: Result(catching: work)) }
    }
    return try result.get()
  }

  package func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    post { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
  }
}

/// Safe to share because the list is locked, and a semaphore is made for use across threads.
private final class WorkQueue: @unchecked Sendable {
  typealias Work = @Sendable () -> Void

  private let items = Locked<ArraySlice<Work?>>([])
  private let waiting = UnsafeMutablePointer<sem_t>.allocate(capacity: 1)

  init() { sem_init(waiting, 0, 0) }

  deinit {
    sem_destroy(waiting)
    waiting.deallocate()
  }

  /// Nil marks the end of the queue.
  func push(_ work: Work?) {
    items.withLock { $0.append(work) }
    sem_post(waiting)
  }

  func next() -> Work? {
    while sem_wait(waiting) != 0 {}
    return items.withLock { items in
      // A slice holds on to what it has dropped, and so would keep the closure's captures alive.
      items[items.startIndex].take().map { work in
        items = items.count > 1 ? items.dropFirst() : []
        return work
      }
    }
  }
}
