import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// What a completed incoming transfer left on the disk, opened for reading.
package enum ReceivedContent: Sendable {
  /// With the thread on which to read it.
  case file(File, FileStatus, reader: any WorkQueue)
  case folder(TarArchive)

  /// It looks at the disk, and follows no symlink that has taken the content's place.
  init(at path: String, kind: Transfer.Kind, on worker: any WorkQueue) throws(Failure) {
    do throws(SystemError) {
      let (parent, name) = try Folder.holding(path)
      guard try parent.status(of: name)?.kind == (kind == .file ? .file : .folder) else {
        throw SystemError("open a file", code: ENOENT)
      }
      if kind == .file {
        let file = try parent.file(name)
        self = .file(file, try file.status(), reader: worker)
      } else {
        _ = try parent.folder(name)
        self = .folder(TarArchive(of: [path], on: worker))
      }
    } catch {
      throw error.isMissingFile
        ? .contentGone(path)
        : .internalError(
          "content_unreadable",
          "\(path.quoted) cannot be read: \(error.reason). Check its permissions.")
    }
  }

  /// What has since been moved or deleted is left out.
  init(allAt paths: [String], on worker: any WorkQueue) throws(Failure) {
    let present = paths.filter { (try? FileStatus(path: $0)) != nil }
    guard !present.isEmpty else { throw .contentGone(paths.first ?? "") }
    self = .folder(TarArchive(of: present, on: worker))
  }
}

extension Folder {
  /// The folder in which an absolute path lies, and its name there.
  static func holding(_ path: String) throws(SystemError) -> (Folder, FileName) {
    let bytes = Array(path.utf8)
    guard let slash = bytes.lastIndex(of: FileName.separator),
      let name = FileName(bytes[(slash + 1)...])
    else { throw SystemError("open a file", code: ENOENT) }
    return (try Folder(path: String(decoding: bytes[...slash], as: UTF8.self)), name)
  }
}

extension Failure {
  static func contentGone(_ path: String) -> Failure {
    .notFound(
      "content_gone",
      "What landed at \(path.quoted) has since been moved or deleted. Ask for it to be sent again.")
  }
}
