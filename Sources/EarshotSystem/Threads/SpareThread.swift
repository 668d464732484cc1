import Glibc

/// One thread for the whole process, which does the work that can have no other.
///
/// A `Worker` uses it when the system gives it no thread. Workers wait for disks, but never block
/// on each other, so sharing makes them slower and stops none.
package enum SpareThread {
  static let queue: BlockingQueue = {
    let queue = BlockingQueue(isShared: true)
    startEssentialThread(named: "spare", queue.runAll)
    return queue
  }()

  private static let eventLoop = Locked<pthread_t?>(nil)

  /// Starts it, while threads are still to be had.
  package static func reserve() { _ = queue }

  /// Marks the calling thread as the one that must never block.
  package static func markCallerAsEventLoop() { eventLoop.withLock { $0 = pthread_self() } }

  package static var isCallerEventLoop: Bool { eventLoop.withLock { $0 } == pthread_self() }

  package static func post(_ work: @escaping @Sendable () -> Void) { queue.push(work) }

  static func borrow() -> BlockingQueue {
    Shortage.threads.note()
    return queue
  }
}
