import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

/// The part of the data folder that holds uploads and lists of files, for as long as a transfer or
/// a request needs them.
@Network
final class Spool {
  nonisolated let folder: Folder
  private let cleaner: Worker
  private var holders: [Source.ID: Int] = [:]
  private var uploads: [Source.ID: GrowingFile] = [:]

  init(in dataFolder: String, cleaner: Worker) throws(SystemError) {
    folder = try Folder(making: dataFolder + "/spool", permissions: 0o700)
    self.cleaner = cleaner
  }

  func hold(_ source: Source) { holders[source.id, default: 0] += 1 }

  /// The last to let go removes the files, and stops an upload that nobody waits for.
  func release(_ source: Source) {
    holders[source.id]? -= 1
    guard holders[source.id] == 0 else { return }
    holders[source.id] = nil
    uploads.removeValue(forKey: source.id)?.abandon()
    cleaner.post { [folder] in Self.remove([source.listName, source.dataName], from: folder) }
  }

  /// Nil once the upload is whole and accepted.
  subscript(upload source: Source) -> GrowingFile? {
    get { uploads[source.id] }
    set { uploads[source.id] = newValue }
  }

  /// Removes what an earlier run left behind. Call it before any request is taken.
  func removeUnheld() async throws(SystemError) {
    let held = Set(holders.keys.map(\.rawValue))
    try await cleaner.run { [folder] () throws(SystemError) in
      let listing = try Listing(of: folder)
      while let name = try listing.next() {
        if !held.contains(String(name.text.prefix { $0 != "." })) {
          Self.remove([name], from: folder)
        }
      }
    }
  }

  nonisolated static func remove(_ names: [FileName], from folder: Folder) {
    for name in names {
      do { try folder.remove(name) } catch { Log.warning("The spool keeps \(name.text): \(error)") }
    }
  }
}

extension Problem {
  /// What a caller is told of an error in taking its files.
  init(spooling error: any Error) {
    if let problem = error as? Problem {
      self = problem
    } else if error is CancellationError {
      self = .invalid(Failure.uploadInterrupted.code, Failure.uploadInterrupted.detail)
    } else if [ENOSPC, EDQUOT, EFBIG].contains((error as? SystemError)?.code) {
      self = .noSpace(
        "The disk of the sender's data folder has no room for the upload, beside the 5% or 1 GiB "
          + "that is kept free. Free some space, or send it by path, which makes no copy.")
    } else {
      self = .internalError(
        "storage_failed", "\(error). Check the disk and permissions of the sender's data folder.")
    }
  }
}
