import EarshotIO
import EarshotModels
import EarshotProtocol

/// A transfer that is not settled, or whose outcome is still being saved.
@Network
final class LiveTransfer {
  /// What decisions go by. Only `TransferBook` changes it.
  var record: TransferRecord
  /// The record as it was last saved, which is what callers and the peer are told.
  var saved: TransferRecord
  /// Its place in the order of arrival.
  let rank: Int
  /// How many bytes the receiver has. The thread that receives them writes it.
  let progress: Locked<Int64>
  var rate = RateMeter()
  /// Carries a file's hash over to the next link, so that resuming need not read it again.
  let digest = RunningDigest()
  /// The receiver has answered on the present control link.
  var isAnswered = false
  /// It is whole and being moved into place, which nothing may stop.
  var isLanding = false

  private var work: Task<Void, Never>?

  init(_ record: TransferRecord, rank: Int) {
    self.record = record
    self.rank = rank
    saved = record
    progress = Locked(record.transferred)
  }

  var id: TransferID { record.id }
  var peer: PeerID { record.peer }

  var transfer: Transfer { withProgress(saved.transfer) }

  func withProgress(_ stored: Transfer) -> Transfer {
    guard !stored.state.isSettled else { return stored }
    var transfer = stored
    transfer.transferred = progress.withLock { $0 }
    if transfer.state == .running { transfer.bytesPerSecond = rate.bytesPerSecond }
    return transfer
  }

  /// Stops what works on its files, and runs `next` once that has ended.
  func startWork(_ next: @escaping @Network () async -> Void) {
    stopWork()
    work = Task { [previous = work] in
      await previous?.value
      await next()
    }
  }

  func stopWork() { work?.cancel() }
}
