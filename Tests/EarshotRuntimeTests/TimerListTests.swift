import EarshotRuntime
import EarshotSystem
import TestSupport
import Testing

@Suite struct TimerListTests {
  @Test(arguments: 1...5 as ClosedRange<UInt64>)
  func timersFireOnceInOrderUnlessTheyAreRemoved(seed: UInt64) {
    var random = SeededRandom(seed: seed)
    var (list, now) = (TimerList(), RunningClock.now)
    var pending: [(deadline: Instant, number: Int, timer: TimerID)] = []
    let fired = Guarded<[Int]>([])
    for number in 0..<3000 {
      let deadline = now + .seconds(Int.random(in: 0..<200, using: &random))
      pending.append(
        (deadline, number, list.add(at: deadline) { fired.withLock { $0.append(number) } }))
      if Int.random(in: 0..<10, using: &random) < 8 {
        let removed = pending.remove(at: .random(in: pending.indices, using: &random))
        #expect(list.remove(removed.timer) != nil && list.remove(removed.timer) == nil)
      }
      guard number.isMultiple(of: 100) else { continue }
      now += .seconds(20)
      for work in list.takeDue(at: now) { work() }
      let due = pending.filter { $0.deadline <= now }.sorted {
        ($0.deadline, $0.number) < ($1.deadline, $1.number)
      }
      pending.removeAll { $0.deadline <= now }
      #expect(fired.withLock { exchange(&$0, with: []) } == due.map(\.number))
      #expect(list.count == pending.count && list.earliest == pending.map(\.deadline).min())
    }
  }
}
