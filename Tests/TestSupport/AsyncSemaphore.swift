/// A counting semaphore that admits waiters in order. Those that must be alone come last, so that
/// no place stands empty for them while others wait.
package actor AsyncSemaphore {
  private let places: Int
  private var taken = 0
  private var queue: [CheckedContinuation<Void, Never>] = []
  private var queueToBeAlone: [CheckedContinuation<Void, Never>] = []
  private var isHeldAlone = false

  package init(places: Int) {
    self.places = max(places, 1)
  }

  package func enter(alone: Bool = false) async {
    await withCheckedContinuation { waiter in
      if alone { queueToBeAlone.append(waiter) } else { queue.append(waiter) }
      admit()
    }
  }

  package func leave() {
    taken -= 1
    isHeldAlone = false
    admit()
  }

  private func admit() {
    while !isHeldAlone, taken < places, !queue.isEmpty {
      taken += 1
      queue.removeFirst().resume()
    }
    guard taken == 0, !queueToBeAlone.isEmpty else { return }
    (taken, isHeldAlone) = (1, true)
    queueToBeAlone.removeFirst().resume()
  }
}
