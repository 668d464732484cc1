import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Reports how the running transfers get on, and sleeps while there are none.
@Network
final class ProgressTicker {
  private struct Sample {
    let transfer: LiveTransfer
    let bytes: Int64
    let entries: Int
    let time: Instant
    var lastMove: Instant
  }

  private static let interval = Duration.milliseconds(110)
  private static let stallTime = Duration.seconds(15)

  private let context: EngineContext
  private let store: TransferStore
  private let sync: TransferSync
  private let timer: OneShotTimer
  private var samples: [TransferID: Sample] = [:]

  init(_ context: EngineContext, store: TransferStore, sync: TransferSync) {
    self.context = context
    self.store = store
    self.sync = sync
    timer = OneShotTimer(context.runtime)
  }

  func follow(_ transfer: LiveTransfer) {
    guard transfer.saved.state == .running, samples[transfer.id] == nil else { return }
    if samples.isEmpty { timer.set(after: Self.interval) { self.tick() } }
    (transfer.rate, transfer.stall) = (RateMeter(), nil)
    samples[transfer.id] = sample(transfer)
  }

  private func sample(_ transfer: LiveTransfer) -> Sample {
    let now = context.runtime.now
    return Sample(
      transfer: transfer, bytes: transfer.progress.withLock { $0 },
      entries: transfer.activity.entries, time: now, lastMove: now)
  }

  private func tick() {
    for (id, last) in samples.sorted(by: { $0.value.transfer.rank < $1.value.transfer.rank }) {
      samples[id] = advance(last)
    }
    if !samples.isEmpty { timer.set(after: Self.interval) { self.tick() } }
  }

  private func advance(_ last: Sample) -> Sample? {
    let transfer = last.transfer
    guard store[transfer.id] != nil, transfer.saved.state == .running else { return nil }
    var next = sample(transfer)
    let (lastRate, lastStall) = (transfer.rate.bytesPerSecond, transfer.stall)
    transfer.rate.add(next.bytes - last.bytes, over: next.time - last.time)
    let hasMoved = next.bytes != last.bytes
    if !hasMoved, next.entries == last.entries { next.lastMove = last.lastMove }
    let isStalled = next.time - next.lastMove >= Self.stallTime
    if isStalled { transfer.rate = RateMeter() }
    transfer.stall = isStalled ? bottleneck(of: transfer) : nil
    if hasMoved, transfer.record.direction == .incoming { sync.tellProgress(of: transfer) }
    if hasMoved || transfer.rate.bytesPerSecond != lastRate || transfer.stall != lastStall {
      context.emit(.transferProgress(transfer.transfer))
    }
    return next
  }

  private func bottleneck(of transfer: LiveTransfer) -> Bottleneck {
    Shortage.descriptors.wasMet(within: Self.stallTime)
      ? .descriptors : transfer.activity.bottleneck
  }
}
