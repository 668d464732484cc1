import EarshotModels
import EarshotProtocol
import FoundationEssentials

/// All that is stored of one transfer.
struct TransferRecord: Equatable, Sendable {
  let id: TransferID
  let session: SessionID
  let peer: PeerID
  /// Nil for an incoming transfer.
  let source: Source?
  var createdAt = Date(milliseconds: Date.now.milliseconds)
  var summary: TransferSummary
  var standing = TransferStanding()
  var isRunning = false
  var transferred: Int64 = 0
  var path: String?
  var finishedAt: Date?
  /// When it fails, unless the peer is in reach then and nobody has left.
  var deadline = Date.now + Limits.absence
  /// What the deadline means once either end has left the session.
  var parting: Failure?
  /// Its spool file is not whole yet, so it cannot outlive this process.
  var isUploading = false
  /// The sender has heard the receiver's outcome, or this is the receiver.
  var isConfirmed: Bool { source == nil || hasHeardOutcome }
  var hasHeardOutcome = false

  var direction: Direction { source == nil ? .incoming : .outgoing }
  var isSettled: Bool { standing.outcome != nil }

  var state: Transfer.State {
    standing.outcome?.state ?? (standing.pause.isOn ? .paused : isRunning ? .running : .queued)
  }

  var offer: TransferOffer {
    TransferOffer(id: id, session: session, summary: summary, pause: standing.pause)
  }

  var status: TransferStatus {
    var told = standing
    // The cause of a parting is worded for this end, and may be a block that the peer is not to see.
    if let parting, standing.outcome?.failure == parting {
      told.outcome = .failed(parting == .blockedHere ? .notAdmitted : .transferParted)
    }
    return TransferStatus(id: id, direction: direction, standing: told)
  }

  var transfer: Transfer {
    Transfer(
      id: id, session: session, peer: peer, direction: direction, name: summary.name.text,
      kind: summary.kind, size: summary.size, transferred: transferred, files: summary.files,
      sha256: standing.outcome?.digest?.bytes.hex, path: path, skipped: summary.skipped.items,
      createdAt: createdAt, finishedAt: finishedAt, state: state, error: standing.outcome?.failure)
  }

  /// Whether `status` comes from the other end of this very transfer.
  func isAnswered(by status: TransferStatus, from sender: PeerID) -> Bool {
    sender == peer && status.direction != direction
  }

  /// The first outcome stands.
  mutating func settle(_ outcome: TransferOutcome) {
    guard !isSettled else { return }
    standing.outcome = outcome
    noteOutcome()
  }

  mutating func merge(_ status: TransferStatus) {
    let before = standing.outcome
    standing.merge(status.standing, from: status.direction)
    if status.standing.outcome != nil { hasHeardOutcome = true }
    if standing.outcome != before { noteOutcome() }
  }

  private mutating func noteOutcome() {
    finishedAt = Date(milliseconds: Date.now.milliseconds)
    if state == .completed, let size = summary.size { transferred = size }
  }
}
