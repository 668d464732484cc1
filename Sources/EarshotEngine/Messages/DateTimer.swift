import EarshotModels
import EarshotRuntime
import FoundationEssentials

/// A timer for the earliest of many dates. Unlike other deadlines, a `ttl` goes by the date, since
/// a message grows stale while a gateway is asleep or stopped too.
@Network
final class DateTimer {
  /// The lower bound limits how often it fires. The upper one lets it notice a change of the clock.
  private static let delay = Duration.milliseconds(10)...Duration.seconds(10)

  private let runtime: Runtime
  private let timer: OneShotTimer
  private var due: Date?

  init(_ runtime: Runtime) {
    self.runtime = runtime
    timer = OneShotTimer(runtime)
  }

  /// It may fire early, so `action` checks what is due, and sets it again for the rest.
  func fire(by date: Date, _ action: @escaping @Network () -> Void) {
    if timer.isSet, let due, due <= date { return }
    let wanted = Duration.seconds(date.timeIntervalSince(runtime.date))
    let delay = min(max(wanted, Self.delay.lowerBound), Self.delay.upperBound)
    due = min(date, runtime.date + delay)
    timer.set(after: delay, action)
  }
}
