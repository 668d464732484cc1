import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

/// Whether a folder that transfers write to can take them.
struct DiskCheck {
  private static let comfortable: Int64 = 256 << 20

  /// Names the folder, and starts the finding's code.
  let subject: String
  let path: String
  /// The option that moves it.
  let option: String

  /// It looks at the disk.
  func run() -> Diagnostics.Check {
    let spare: Int64
    do {
      let folder = try nearestFolder()
      guard folder.isWritable else { throw SystemError("write there") }
      spare = max(0, try folder.diskSpace().spare)
    } catch {
      return finding(
        .error, "unwritable", "cannot be written to (\(error))",
        advice: "Mend its permissions, or choose another with \(option).")
    }
    guard spare < Self.comfortable else {
      return finding(.ok, "ok", spare == .max ? "is writable" : "has room for \(Self.text(spare))")
    }
    return finding(
      spare == 0 ? .error : .warning, "full",
      "has room for only \(Self.text(spare)), beside the part of the disk that is kept free",
      advice: "Free some space, or choose another disk with \(option).")
  }

  /// The folder is made when it is first needed, in the nearest one above it that exists.
  private func nearestFolder() throws(SystemError) -> Folder {
    var candidate = path.utf8[...]
    while true {
      do {
        return try Folder(path: String(decoding: candidate, as: UTF8.self) + "/")
      } catch {
        guard error.code == ENOENT, let end = candidate.lastIndex(of: FileName.separator) else {
          throw error
        }
        candidate = candidate[..<end]
      }
    }
  }

  private func finding(
    _ status: Diagnostics.Status, _ code: String, _ fact: String, advice: String? = nil
  ) -> Diagnostics.Check {
    Diagnostics.Check(
      topic: .disk, status: status, code: "\(subject)_\(code)",
      summary: "The \(subject) folder, \(path), \(fact).", advice: advice)
  }

  private static func text(_ bytes: Int64) -> String {
    bytes >= 10 << 30 ? "\(bytes >> 30) GiB" : "\(bytes >> 20) MiB"
  }
}
