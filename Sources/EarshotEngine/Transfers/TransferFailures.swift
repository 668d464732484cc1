import EarshotEncoding
import EarshotModels
import EarshotSystem
import Glibc

/// Why transfers fail. Both ends show the same words, so these name the sender or the receiver,
/// and no path of either's disk.
extension Failure {
  static let transferExpired = Failure(
    "peer_absent", "The other computer has been away for seven days. Send it again when it is back."
  )
  static let transferForgotten = Failure(
    "transfer_forgotten", "The other computer no longer knows this transfer. Send it again.")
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
      + "Free some space there, and try again.")

  static let replicaTooLarge = Failure(
    "too_many_entries",
    "The receiver's copy has had more than \(ReplicaIndex.mostEntries) entries over time. "
      + "Rename it there, and send it again.")

  static let linkStalled = Failure(
    "link_stalled",
    "The two computers are linked, but each connection for the files stalls, even with small "
      + "packets. Check the firewalls, VPN and MTU between them or use a relay, and retry.")

  static func noTransferLink(_ cause: Failure) -> Failure {
    Failure(
      "no_transfer_link",
      "The two computers are linked, but for a minute no further connection could be made for the "
        + "files (\(cause.code)). Check their firewalls, and the limits of any relay or "
        + "forwarding member. Then send it again.")
  }

  static func transfersUnusable(in folder: DataFolder, _ error: any Error) -> Failure {
    Failure("transfers_unusable", "Cannot take up the transfers in \(folder.path). \(error)")
  }

  package static func sourceChanged(_ name: String) -> Failure {
    Failure(
      "source_changed",
      "\(name.quoted) changed on the sender's disk while it was being sent. "
        + "Send it again once nothing writes to it, or send a copy.")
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
    if error.isMissingFile { return .sourceGone(name) }
    if error is FormatError { return .brokenProtocol(by: "receiver", error) }
    return Failure(
      "source_unreadable",
      "The sender cannot read \(name.quoted) (\(error.withoutPath)). Mend that, and send it again.")
  }

  /// What an error in storing a transfer means.
  static func receiving(_ error: any Error) -> Failure {
    if let failure = error as? Failure {
      guard failure.isFromStore else { return failure }
      return Failure(failure.code, "The receiver cannot record the transfer. \(failure.detail)")
    }
    if error is FormatError { return .brokenProtocol(by: "sender", error) }
    if error.isDiskFull { return .receiverDiskFull }
    if let missing = error as? DownloadsDisk.Missing {
      return Failure(
        "downloads_disk_missing",
        "The disk \(missing.name.quoted), which holds the receiver's downloads folder, is not "
          + "mounted. Mount it there, and retry.")
    }
    switch (error as? SystemError)?.code {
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
        "The receiver cannot write to its downloads folder (\(error.withoutPath)). "
          + "Mend that or choose another with --downloads, and retry.")
    }
  }

  /// Whether a transfer that failed so can go on from what had arrived, once the cause is mended.
  func allowsResuming(_ kind: Transfer.Kind) -> Bool {
    let passingCauses = [
      "disk_full", "downloads_disk_missing", "downloads_unwritable", "storage_failed",
      "no_transfer_link", "link_stalled", "peer_absent", "too_many_transfers", "source_unreadable",
      "pin_required", "pin_wrong", "pin_locked", "device_error",
    ]
    // A folder goes missing with its disk, where a file is more likely to have been deleted.
    return passingCauses.contains(code) || code == "source_gone" && kind == .folder
  }

  private static func brokenProtocol(by role: String, _ error: any Error) -> Failure {
    Failure("protocol_error", "The \(role) broke the protocol: \(error). Upgrade both gateways.")
  }
}

extension Error {
  /// A transfer's failure is told to the other side, which has no business with this one's paths.
  fileprivate var withoutPath: String { (self as? SystemError)?.reason ?? "\(self)" }
  var isMissingFile: Bool { [ENOENT, ENOTDIR, ELOOP].contains((self as? SystemError)?.code) }
  var isDiskFull: Bool { [ENOSPC, EDQUOT].contains((self as? SystemError)?.code) }

  /// Whether a transfer that met this error may go on later from where it is.
  var isInterruption: Bool {
    self is ContentInterrupted || self is CancellationError
      || [EMFILE, ENFILE, ENOMEM].contains((self as? SystemError)?.code)
  }
}
