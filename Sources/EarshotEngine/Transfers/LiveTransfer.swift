import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// A transfer that is not settled, or whose outcome is still being saved.
@Network
final class LiveTransfer {
  /// The latest state, which may not be on disk yet. Only `TransferStore` changes it.
  var record: TransferRecord
  /// The record as it was last saved, which is what callers and the peer are told.
  var saved: TransferRecord
  /// Its place in the order of arrival.
  let rank: Int
  /// As it was offered, since the summary may change.
  let quotaWeight: Int
  /// How many bytes the receiver has. The thread that receives them writes it.
  let progress: Locked<Int64>
  var rate = RateMeter()
  let activity = TransferActivity()
  /// Set while it runs and nothing has moved for long.
  var stall: Bottleneck?
  /// What it waits for while it is queued for a device.
  var queuedFor: Failure?
  /// Carries a file's hash over to the next link, so that resuming need not read it again.
  let digest = RunningDigest()

  private let runtime: Runtime
  private(set) var work: Task<Void, Never>?

  init(_ record: TransferRecord, rank: Int, runtime: Runtime) {
    self.runtime = runtime
    self.record = record
    self.rank = rank
    quotaWeight = record.summary.quotaWeight
    saved = record
    progress = Locked(record.transferred)
  }

  var id: TransferID { record.id }
  var peer: PeerID { record.peer }

  var mayMoveContent: Bool { record.lifecycle.mayMoveContent }
  var transfer: Transfer { withProgress(saved.transfer) }

  func withProgress(_ stored: Transfer) -> Transfer {
    guard !stored.state.isSettled else { return stored }
    var transfer = stored
    transfer.transferred = progress.withLock { $0 }
    // Files may have grown since they were offered.
    transfer.size = transfer.size.map { max($0, transfer.transferred) }
    if transfer.state == .running {
      transfer.bytesPerSecond = rate.bytesPerSecond
      transfer.stall = stall?.explanation
    } else {
      transfer.stall = queuedFor
    }
    return transfer
  }

  /// Cancels the task that works on the transfer's files, and runs `next` once that has ended.
  func startWork(_ next: @escaping @Network () async -> Void) {
    stopWork()
    work = runtime.spawn { [previous = work] in
      await previous?.value
      await next()
    }
  }

  func stopWork() { work?.cancel() }
}
