import EarshotIO
import EarshotModels
import Glibc
import Testing

@Suite(.timeLimit(.minutes(10))) struct ThreadTests {
  @Test func aWorkerRunsItsWorkInOrderOnOneThread() async {
    let worker = Worker(named: "test")
    let runs = Locked<[(number: Int, thread: pthread_t)]>([])
    for number in 0..<1000 { worker.post { runs.withLock { $0.append((number, pthread_self())) } } }
    let finished = await worker.run { runs.withLock { $0 } }
    #expect(finished.map(\.number) == Array(0..<1000))
    #expect(Set(finished.map(\.thread)).count == 1)
  }

  @Test func aWorkerHandsBackWhatItsWorkThrows() async {
    await #expect(throws: Failure("broken", "")) {
      try await Worker(named: "test").run { () throws(Failure) in throw Failure("broken", "") }
    }
  }

  @Test func postsReachTheNetworkActorInOrder() async {
    let numbers = Locked<[Int]>([])
    for number in 0..<1000 { Network.post { numbers.withLock { $0.append(number) } } }
    await withCheckedContinuation { done in Network.post { done.resume() } }
    #expect(numbers.withLock { $0 } == Array(0..<1000))
  }

  @Network @Test func aWakeReachesEveryWaiterOfItsKeyAndNoOther() async {
    let waiters = Waiters<String>()
    var checks: [String] = []
    var isDone = false
    let tasks = ["a", "a", "b"].map { key in
      Task {
        await waiters.wait(for: key, atMost: .seconds(3600)) {
          checks.append(key)
          return isDone
        }
      }
    }
    while checks.count < 3 { await Task.yield() }
    (checks, isDone) = ([], true)
    waiters.wake("a")
    for task in tasks.prefix(2) { await task.value }
    #expect(checks == ["a", "a"])

    isDone = false
    tasks[2].cancel()
    await tasks[2].value
    #expect(checks == ["a", "a", "b"])
  }

  @Network @Test func aWaitEndsWhenItsTimeIsUp() async {
    let start = ContinuousClock.now
    await Waiters<Int>().wait(for: 1, atMost: .milliseconds(20)) { false }
    #expect(.now - start >= .milliseconds(20))
  }

  @Network @Test func settingAnAlarmAgainReplacesIt() async {
    let alarm = Alarm()
    var rang: [String] = []
    alarm.set(after: .zero) { rang.append("replaced") }
    await withCheckedContinuation { done in
      alarm.set(after: .milliseconds(20)) {
        rang.append("kept")
        done.resume()
      }
    }
    alarm.cancel()
    #expect(rang == ["kept"])
  }
}
