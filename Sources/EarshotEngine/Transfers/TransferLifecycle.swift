import EarshotDomain
import EarshotModels
import EarshotStore
import FoundationEssentials

/// The life of one end of a transfer, as a state machine without I/O. Only `apply` changes it.
///
///     outgoing:  waiting ⇄ ready ⇄ running ──────────▶ settled
///     incoming:  waiting ⇄ running ─▶ moving ────────▶ settled
///
/// Pausing is not a phase: either end may flip the switch in any phase before `moving`.
struct TransferLifecycle: Equatable, Sendable {
  enum Phase: Equatable, Sendable {
    /// Outgoing: the receiver has not answered on the present link. Incoming: no content arrives.
    case waiting
    /// The receiver has answered, so any pause or cancel there is merged, and sending may start.
    case ready
    case running
    /// The content is whole and being moved into place, which only a disk error can stop.
    case moving
    /// `isConfirmed`: this is the receiver, or has heard the receiver's outcome.
    case settled(TransferOutcome, isConfirmed: Bool)
  }

  enum Input {
    case setPaused(Bool)
    case cancel
    case fail(Failure)
    case uploadFinished(TransferSummary)
    /// The receiver turns out to take no symlinks.
    case leaveOutSymlinks

    /// With what has landed, if the receiver says so.
    case peerReported(SharedTransferState, landed: TransferSummary? = nil)
    /// The sender has repeated its offer. By now it may know the size.
    case offerRepeated(PauseSwitch, size: Int64?)
    /// The link to the peer has gone down or been replaced.
    case linkChanged

    case contentStarted
    /// The work has ended without an outcome, and may be taken up again.
    case contentStopped
    case contentFailed(Failure)
    case moveBegan
    case moved(to: String, size: Int64, digest: SHA256Digest?, amended: TransferSummary? = nil)

    /// The peer is in reach, or was until now.
    case peerSeen(at: RunningTime)
    case drain(until: RunningTime, cause: Failure)
    case restarted
    /// Its session has been erased, and its row with it.
    case erased
  }

  let direction: Direction
  private(set) var summary: TransferSummary
  private(set) var phase: Phase
  private(set) var pause: PauseSwitch
  /// Its spool file is not whole yet, so it cannot outlive this process.
  private(set) var isUploading: Bool
  /// When it fails, if it is not settled by then.
  private(set) var deadline: RunningTime
  /// Why it fails at the deadline, once either end has left the session.
  private(set) var drainCause: Failure?
  /// Where an incoming one was moved to.
  private(set) var path: String?
  private(set) var finishedAt: Date?

  /// The defaults are those of a new transfer.
  init(
    _ direction: Direction, summary: TransferSummary, phase: Phase = .waiting,
    pause: PauseSwitch = .init(), isUploading: Bool = false, deadline: RunningTime,
    drainCause: Failure? = nil, path: String? = nil, finishedAt: Date? = nil
  ) {
    (self.direction, self.summary, self.phase, self.pause) = (direction, summary, phase, pause)
    (self.isUploading, self.deadline, self.drainCause) = (isUploading, deadline, drainCause)
    (self.path, self.finishedAt) = (path, finishedAt)
  }

  var outcome: TransferOutcome? {
    if case .settled(let outcome, _) = phase { outcome } else { nil }
  }

  var shared: SharedTransferState { SharedTransferState(pause: pause, outcome: outcome) }

  var state: Transfer.State {
    outcome?.state
      ?? (pause.isOn ? .paused : phase == .running || phase == .moving ? .running : .queued)
  }

  /// Whether pausing, cancelling and the peer's notices still have an effect.
  var isOpen: Bool { outcome == nil && phase != .moving }
  var mayMoveContent: Bool {
    isOpen && !pause.isOn && (direction == .incoming || phase != .waiting)
  }
  /// Whether the two ends have nothing more to tell each other.
  var isConfirmed: Bool { outcome.map { phase == .settled($0, isConfirmed: true) } ?? false }

  /// With `ready` and `moving` mapped to the phases that are stored, to tell if a write is needed.
  var asStored: TransferLifecycle {
    var stored = self
    if phase == .ready { stored.phase = .waiting }
    if phase == .moving { stored.phase = .running }
    return stored
  }

  /// An input that does not fit the phase changes nothing.
  mutating func apply(_ input: Input, at now: Date) {
    switch input {
    case .setPaused(let isPaused) where isOpen:
      pause.isOn = isPaused
    case .cancel where isOpen:
      settle(.cancelled, at: now)
    case .fail(let failure) where isOpen, .contentFailed(let failure) where outcome == nil:
      settle(.failed(failure), at: now)
    case .uploadFinished(let whole):
      (summary.size, isUploading) = (whole.size, false)
    case .leaveOutSymlinks where isOpen:
      summary.leaveOutSymlinks()

    case .peerReported(let theirs, let landed) where phase != .moving:
      let wasCompleted = outcome?.state == .completed
      merge(theirs, at: now)
      if direction == .outgoing, !wasCompleted, outcome?.state == .completed { amend(to: landed) }
    case .offerRepeated(let theirs, let size) where isOpen:
      pause.merge(theirs)
      summary.size = summary.size ?? size
    // An incoming transfer stays `running` until `contentStopped`, which follows its last checkpoint.
    case .linkChanged where isOpen && direction == .outgoing:
      phase = .waiting

    case .contentStarted where mayMoveContent:
      phase = .running
    case .contentStopped where phase == .running || phase == .moving:
      phase = direction == .outgoing ? .ready : .waiting
    case .moveBegan where outcome == nil && direction == .incoming:
      phase = .moving
    case .moved(let place, let size, let digest, let amended) where phase == .moving:
      amend(to: amended)
      (path, summary.size) = (place, size)
      settle(.completed(digest), at: now)

    // `deadline` moves only if it gains over 60 s, so that a flapping link causes few writes.
    case .peerSeen(let time)
    where outcome == nil && drainCause == nil && deadline + .seconds(60) < time + Limits.absence:
      deadline = time + Limits.absence
    case .drain(let time, let cause) where outcome == nil && time < deadline:
      (deadline, drainCause) = (time, cause)
    case .restarted where outcome == nil:
      if isUploading { settle(.failed(.uploadInterrupted), at: now) } else { phase = .waiting }
    case .erased where outcome == nil:
      settle(.failed(.transferForgotten), at: now)
    default:
      break
    }
  }

  private mutating func merge(_ theirs: SharedTransferState, at now: Date) {
    var merged = shared
    merged.merge(theirs, from: direction == .incoming ? .outgoing : .incoming)
    pause = merged.pause
    guard let agreed = merged.outcome else {
      if direction == .outgoing, phase == .waiting { phase = .ready }
      return
    }
    let isNowConfirmed = isConfirmed || direction == .incoming || theirs.outcome != nil
    if agreed != outcome { finishedAt = now }
    phase = .settled(agreed, isConfirmed: isNowConfirmed)
  }

  private mutating func amend(to landed: TransferSummary?) {
    guard let landed else { return }
    (summary.size, summary.files, summary.skipped) = (landed.size, landed.files, landed.skipped)
    if summary.isUpdate { summary.details.update = landed.details.update ?? UpdateReport() }
  }

  private mutating func settle(_ outcome: TransferOutcome, at now: Date) {
    phase = .settled(outcome, isConfirmed: direction == .incoming)
    finishedAt = now
  }
}
