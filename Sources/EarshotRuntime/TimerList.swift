import EarshotSystem

package typealias TimerID = Int

/// Pending timers. Unlike a cancelled `Task.sleep`, one that is removed lets go of its work.
package struct TimerList: Sendable {
  package typealias Work = @Sendable () -> Void

  private struct Entry {
    let deadline: Instant
    let timer: TimerID

    func precedes(_ other: Entry) -> Bool {
      deadline == other.deadline ? timer < other.timer : deadline < other.deadline
    }
  }

  private var timers: [TimerID: Work] = [:]
  /// A binary heap: no entry precedes its parent. Most timers are removed unfired, so
  /// their entries are left in it until they are the greater part.
  private var heap: [Entry] = []
  private var lastTimer = 0

  package init() {}

  package var count: Int { timers.count }
  /// No timer is due before this.
  package var earliest: Instant? { heap.first?.deadline }

  package mutating func add(at deadline: Instant, _ work: @escaping Work) -> TimerID {
    lastTimer += 1
    timers[lastTimer] = work
    heap.append(Entry(deadline: deadline, timer: lastTimer))
    var index = heap.count - 1
    while case let parent = (index - 1) / 2, heap[index].precedes(heap[parent]) {
      heap.swapAt(index, parent)
      index = parent
    }
    return lastTimer
  }

  package mutating func remove(_ timer: TimerID) -> Work? {
    if heap.count > 2 * timers.count + 64 {
      // A sorted list is a heap too.
      heap = heap.filter { timers[$0.timer] != nil }.sorted { $0.precedes($1) }
    }
    return timers.removeValue(forKey: timer)
  }

  /// Removes the timers that are due, and returns their work in order of deadline.
  package mutating func takeDue(at now: Instant) -> [Work] {
    var due: [Work] = []
    // Those that have been removed go too, so that nobody wakes for them.
    while let first = heap.first, first.deadline <= now || timers[first.timer] == nil {
      if let work = timers.removeValue(forKey: first.timer) { due.append(work) }
      removeFirstEntry()
    }
    return due
  }

  private mutating func removeFirstEntry() {
    heap.swapAt(0, heap.count - 1)
    heap.removeLast()
    var index = 0
    while case let left = 2 * index + 1, left < heap.count {
      let child = left + 1 < heap.count && heap[left + 1].precedes(heap[left]) ? left + 1 : left
      guard heap[child].precedes(heap[index]) else { return }
      heap.swapAt(index, child)
      index = child
    }
  }
}
