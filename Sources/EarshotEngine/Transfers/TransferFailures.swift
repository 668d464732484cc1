import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

/// Why transfers fail. Both ends show the same words, so these name the sender or the receiver,
/// and no path of either's disk.
extension Failure {
  static let transferExpired = Failure(
    "peer_absent", "The other computer has been away for seven days. Send it again when it is back."
  )
  static let transferForgotten = Failure(
    "transfer_forgotten", "The other computer no longer knows this transfer. Send it again.")
  static let transferParted = Failure(
    "session_ended", "One end left the session before this was through. Invite the peer again.")
  static let transferIDTaken = Failure(
    "transfer_id_taken", "The receiver has another transfer with this ID. Send it again.")
  static let tooManyOffers = Failure(
    "too_many_transfers",
    "The receiver has too many unfinished transfers from this sender. Send it again later.")
  static let uploadInterrupted = Failure(
    "upload_broken", "The upload to the sender's gateway broke off before its end. Send it again.")
  static let receiverDiskFull = Failure(
    "disk_full",
    "The receiver's disk has no room for it, beside the 5% or 1 GiB that is kept free. "
      + "Free some space there, and send it again.")

  static func noTransferLink(_ cause: Failure) -> Failure {
    Failure(
      "no_transfer_link",
      "The two computers are linked, but for a minute no further connection could be made for the "
        + "files (\(cause.code)). Check their firewalls or the relay's limits, and send it again.")
  }

  static func sourceChanged(_ name: String) -> Failure {
    Failure(
      "source_changed",
      "\(name.quoted) was changed on the sender's disk before all of it was sent. Send it again.")
  }

  static func sourceGone(_ name: String) -> Failure {
    Failure(
      "source_gone",
      "\(name.quoted) was moved or deleted on the sender's disk before all of it was sent. "
        + "Send it again from where it is now.")
  }

  static func checksumMismatch(_ name: String) -> Failure {
    Failure(
      "checksum_mismatch",
      "What arrived of \(name.quoted) differs from what was sent, so nothing was kept. "
        + "Send it again.")
  }

  /// What an error in reading `name` means.
  static func sending(_ name: String, _ error: any Error) -> Failure {
    if let failure = error as? Failure { return failure }
    if let error = error as? SystemError, [ENOENT, ENOTDIR, ELOOP].contains(error.code) {
      return .sourceGone(name)
    }
    if error is WireError { return .brokenProtocol(by: "receiver", error) }
    return Failure(
      "source_unreadable",
      "The sender cannot read \(name.quoted) (\(error)). Mend that, and send it again.")
  }

  /// What an error in storing a transfer means.
  static func receiving(_ error: any Error) -> Failure {
    if let failure = error as? Failure { return failure }
    if error is WireError { return .brokenProtocol(by: "sender", error) }
    if let problem = error as? Problem {
      return Failure(problem.code, "The receiver cannot record the transfer. \(problem.detail)")
    }
    switch (error as? SystemError)?.code {
    case ENOSPC, EDQUOT:
      return .receiverDiskFull
    case EFBIG:
      return Failure(
        "file_too_large", "The receiver's disk cannot hold a file this large. Send it in parts.")
    case ENOENT, ESTALE:
      return Failure(
        "downloads_removed",
        "The receiver's downloads folder was removed during the transfer. Send it again.")
    default:
      return Failure(
        "downloads_unwritable",
        "The receiver cannot write to its downloads folder (\(error)). "
          + "Mend that or choose another with --downloads, and send it again.")
    }
  }

  private static func brokenProtocol(by role: String, _ error: any Error) -> Failure {
    Failure("protocol_error", "The \(role) broke the protocol: \(error). Upgrade both gateways.")
  }
}

extension Error {
  /// Whether a transfer that met this error may go on later from where it is.
  var isInterruption: Bool {
    self is ContentLink.Lost || self is CancellationError
      || [EMFILE, ENFILE, ENOMEM].contains((self as? SystemError)?.code)
  }
}
