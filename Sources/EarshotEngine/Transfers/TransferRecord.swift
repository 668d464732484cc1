import EarshotDomain
import EarshotModels
import EarshotStore
import FoundationEssentials

/// All that is stored of one transfer.
struct TransferRecord: Equatable, Sendable {
  let id: TransferID
  let session: SessionID
  let peer: PeerID
  /// Nil for an incoming transfer.
  let source: Source?
  let createdAt: Date
  var lifecycle: TransferLifecycle
  /// How many bytes the receiver had when the record was last saved.
  var transferred: Int64 = 0
  /// Of an incoming transfer: the `content` of its offer.
  var content: ContentID?
  /// Of a failed transfer: until when `KeptContent` holds its files.
  var keptUntil: RunningTime?
  /// Nil from a sender that gives none.
  var batch: BatchID?

  var direction: Direction { lifecycle.direction }
  var summary: TransferSummary { lifecycle.summary }
  var state: Transfer.State { lifecycle.state }
  var isSettled: Bool { lifecycle.outcome != nil }

  /// Whether it has failed, and leaves something from which a retry could go on.
  var isWorthKeeping: Bool {
    guard lifecycle.outcome?.failure?.allowsResuming(summary.kind) == true else { return false }
    return direction == .outgoing ? !lifecycle.isUploading : content != nil && transferred > 0
  }

  var offer: TransferOffer {
    TransferOffer(
      id: id, session: session, summary: summary, pause: lifecycle.pause,
      content: source.flatMap { ContentID(rawValue: $0.id.rawValue) }, batch: batch)
  }

  var status: TransferStatus {
    var told = lifecycle.shared
    if let cause = lifecycle.drainCause, told.outcome?.failure == cause {
      told.outcome = .failed(cause.asToldToPeer)
    }
    return TransferStatus(
      id: id, direction: direction, shared: told,
      landed: direction == .incoming && state == .completed ? summary : nil)
  }

  var transfer: Transfer {
    var transfer = Transfer(
      id: id, session: session, peer: peer, direction: direction, name: summary.name.text,
      kind: summary.kind, size: summary.size,
      transferred: state == .completed ? summary.size ?? transferred : transferred,
      files: summary.files, sha256: lifecycle.outcome?.digest?.bytes.hex, path: lifecycle.path,
      skipped: summary.skipped.items, createdAt: createdAt, finishedAt: lifecycle.finishedAt,
      state: state, error: lifecycle.outcome?.failure,
      retryable: isSettled && source.map { $0.path != nil || keptUntil != nil } == true)
    transfer.batch = batch
    transfer.update = summary.isUpdate
    if state == .completed, let report = summary.details.update {
      (transfer.unchanged, transfer.unchangedBytes) = (
        report.unchanged.files, report.unchanged.bytes
      )
      (transfer.replaced, transfer.conflicts) = (report.replaced, report.conflicts)
    }
    return transfer
  }

  /// Whether `status` comes from the other end of this very transfer.
  func isAnswered(by status: TransferStatus, from sender: PeerID) -> Bool {
    sender == peer && status.direction != direction
  }
}
