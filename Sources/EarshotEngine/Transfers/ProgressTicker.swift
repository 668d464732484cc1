import EarshotIO
import EarshotModels
import EarshotProtocol

/// Reports how the running transfers get on, and sleeps while there are none.
@Network
final class ProgressTicker {
  private struct Sample {
    let transfer: LiveTransfer
    var bytes: Int64
    var time = ContinuousClock.now
  }

  private static let interval = Duration.milliseconds(110)

  private let book: TransferBook
  private let exchange: TransferExchange
  private let alarm = Alarm()
  private var samples: [TransferID: Sample] = [:]

  init(book: TransferBook, exchange: TransferExchange) {
    self.book = book
    self.exchange = exchange
  }

  func follow(_ transfer: LiveTransfer) {
    guard transfer.saved.state == .running, samples[transfer.id] == nil else { return }
    if samples.isEmpty { alarm.set(after: Self.interval) { self.tick() } }
    transfer.rate = RateMeter()
    samples[transfer.id] = Sample(transfer: transfer, bytes: transfer.progress.withLock { $0 })
  }

  private func tick() {
    samples = samples.compactMapValues(advance)
    if !samples.isEmpty { alarm.set(after: Self.interval) { self.tick() } }
  }

  private func advance(_ last: Sample) -> Sample? {
    let transfer = last.transfer
    guard book[transfer.id] != nil, transfer.saved.state == .running else { return nil }
    let next = Sample(transfer: transfer, bytes: transfer.progress.withLock { $0 })
    let lastRate = transfer.rate.bytesPerSecond
    transfer.rate.add(next.bytes - last.bytes, over: next.time - last.time)
    let hasMoved = next.bytes != last.bytes
    if hasMoved, transfer.record.direction == .incoming { exchange.tellProgress(of: transfer) }
    if hasMoved || transfer.rate.bytesPerSecond != lastRate {
      book.emit(.transferProgress(transfer.transfer))
    }
    return next
  }
}
