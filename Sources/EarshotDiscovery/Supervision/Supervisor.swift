import EarshotIO
import EarshotProtocol

/// Keeps a discovery child running and supplied with the latest orders.
///
/// A packet can crash, hang or subvert the child, so all that it says is bounded and checked.
@Network
final class Supervisor {
  enum News {
    case found(Finding)
    /// No earlier finding will be withdrawn. Listening resumes after `downtime`.
    case cacheLost(downtime: Duration)
  }

  enum Condition: Equatable {
    case starting
    case running(PortStatus)
    /// The text completes "The discovery process …".
    case failed(String)
  }

  private static let restartDelays = Duration.milliseconds(100)...Duration.seconds(10)
  /// After living this long, a child's end is no longer part of a series.
  private static let steadyLife = Duration.seconds(30)
  private static let timeForGoodbye = Duration.seconds(1)
  private static let frameLimit = 32 << 10

  private enum Cue { case orders, stop }

  private(set) var condition = Condition.starting
  private let command: [String]
  private let silenceLimit: Duration
  private let watchdog = Alarm()
  private let cues = Waiters<Cue>()
  private var task: Task<Void, Never>?
  private var child: ChildProcess?
  private var orders: Orders?
  private var hasNewOrders = false
  private var isStopping = false

  init(command: [String], silenceLimit: Duration = PortStatus.interval * 3) {
    self.command = command
    self.silenceLimit = silenceLimit
  }

  var isStarted: Bool { task != nil }

  func start(tell: @escaping @Network (News) -> Void) {
    task = Task { await keepChildRunning(tell) }
  }

  /// Only the latest orders wait for a slow child, so nothing queues.
  func send(_ orders: Orders) {
    guard orders != self.orders else { return }
    self.orders = orders
    hasNewOrders = true
    cues.wake(.orders)
  }

  /// Ends the child's input, at which it says goodbye and exits.
  func stop() async {
    isStopping = true
    cues.wake(.stop)
    if let socket = child?.socket {
      socket.finishWriting()
      watchdog.set(after: Self.timeForGoodbye) { socket.close() }
    }
    await task?.value
  }

  private func keepChildRunning(_ tell: @Network (News) -> Void) async {
    var delay = Self.restartDelays.lowerBound
    while !isStopping {
      let start = ContinuousClock.now
      let cause = await runChild(tell)
      guard !isStopping else { return }
      if .now - start > Self.steadyLife { delay = Self.restartDelays.lowerBound }
      if condition != .failed(cause) {
        Log.warning("The discovery process \(cause). Restarting it.")
      }
      condition = .failed(cause)
      tell(.cacheLost(downtime: delay))
      await cues.wait(for: .stop, atMost: delay) { isStopping }
      delay = min(delay * 2, Self.restartDelays.upperBound)
    }
  }

  /// Returns the cause of the child's end.
  private func runChild(_ tell: @Network (News) -> Void) async -> String {
    let child: ChildProcess
    do { child = try ChildProcess(command: command) } catch {
      return "cannot start: \(error.reason)"
    }
    self.child = child
    let writer = Task { await writeOrders(to: child.socket) }
    let fault = await listen(to: child.socket, tell)
    writer.cancel()
    watchdog.cancel()
    self.child = nil
    let ending = await child.end()
    return fault ?? ending
  }

  private func writeOrders(to socket: AsyncDescriptor) async {
    hasNewOrders = true
    while !Task.isCancelled {
      guard hasNewOrders, let orders else {
        await cues.wait(for: .orders, atMost: .seconds(3600))
        continue
      }
      hasNewOrders = false
      // A write fails only when the child has gone, and `listen` reports that.
      do { try await socket.write(orders.framed) } catch { return }
    }
  }

  /// Returns what the child did wrong, or nil if it just ended.
  private func listen(to socket: AsyncDescriptor, _ tell: @Network (News) -> Void) async -> String?
  {
    var splitter = FrameSplitter(bodyLimit: Self.frameLimit)
    var fault: String?
    do {
      while true {
        if !isStopping {
          watchdog.set(after: silenceLimit) {
            fault = "stopped answering"
            socket.close()
          }
        }
        // Waiting first lets the thread's other work run, however fast the child writes.
        try await socket.wait(until: .readable)
        let bytes = try await socket.read(upTo: 4096)
        guard !bytes.isEmpty else { return fault }
        for frame in try splitter.split(bytes) {
          if let last = try frame.decoded(as: LastWords.self) {
            return "failed: \(last.failure.detail)"
          }
          try handle(frame, tell)
        }
      }
    } catch {
      return (error as? WireError).map { "sent nonsense: \($0)" } ?? fault
    }
  }

  private func handle(_ frame: RawFrame, _ tell: @Network (News) -> Void) throws(WireError) {
    if let finding = try frame.decoded(as: Finding.self) {
      tell(.found(finding))
    } else if let port = try frame.decoded(as: PortStatus.self) {
      if condition != .running(port), !port.obstacles.isEmpty { Log.warning(port.summary) }
      condition = .running(port)
    } else if frame.type == CacheLost.type {
      tell(.cacheLost(downtime: .zero))
    } else {
      throw WireError("a frame has an unknown type")
    }
  }
}
