import EarshotIO
import EarshotProtocol
import Glibc

/// A file or folder on this computer, as the body of a request.
struct DiskUpload: Sendable {
  private enum Content {
    case file(FileReading)
    case folder(FolderForm)
  }

  /// Nil for a folder, which is not measured first.
  let length: Int64?
  private let path: String
  private let name: FileName
  private let boundary = "earshot-" + randomBytes(16).hex
  private let content: Locked<Content>
  private let worker = Worker(named: "upload")

  /// What of a folder has been left out so far.
  var skipped: [Transfer.Skipped] {
    content.withLock { if case .folder(let form) = $0 { form.skipped.items } else { [] } }
  }

  /// The data folder holds a gateway's key and history, so it is never part of an upload.
  init(path: String, avoiding dataFolder: String) async throws(Failure) {
    self.path = path
    (name, length, content) = try await worker.run { [boundary] () throws(Failure) in
      do throws(SystemError) {
        return try Self.open(path, avoiding: dataFolder, boundary: boundary)
      } catch {
        throw Self.failure(reading: path, error)
      }
    }
  }

  func call(in session: SessionID) -> Call {
    length != nil
      ? .put("sessions", session, "files", name.text)
      : .post("sessions", session, "transfers")
        .with(header: "Content-Type", "multipart/form-data; boundary=\(boundary)")
  }

  /// Nil at the end.
  func next() async throws(Failure) -> [UInt8]? {
    try await worker.run { () throws(Failure) in
      do throws(SystemError) {
        return try content.withLock { content throws(SystemError) in
          switch content {
          case .file(let reading): try reading.next()
          case .folder(let form): try form.next()
          }
        }
      } catch {
        throw Self.failure(reading: path, error)
      }
    }
  }

  private static func open(_ path: String, avoiding dataFolder: String, boundary: String)
    throws(SystemError) -> (FileName, Int64?, Locked<Content>)
  {
    func lastName(of path: String) -> FileName? {
      path.utf8.split(separator: FileName.separator).last.flatMap { FileName($0) }
    }
    let resolved = try resolvedPath(path)
    let name = lastName(of: path) ?? lastName(of: resolved) ?? FileName(fitting: "root")
    // A data folder that cannot be looked at cannot be read from either.
    let secret = try? resolvedPath(dataFolder)
    if let secret, (resolved + "/").hasPrefix(secret + "/") { throw .inDataFolder }
    switch try FileStatus(path: resolved).kind {
    case .folder:
      let form = try FolderForm(
        Folder(path: resolved), named: name, boundary: boundary,
        avoiding: secret.flatMap { try? FileStatus(path: $0).identity })
      return (name, nil, Locked(.folder(form)))
    case .file:
      let names = resolved.utf8.split(separator: FileName.separator).compactMap { FileName($0) }
      let parent = try Folder(path: "/").passing(through: names.dropLast())
      let reading = try FileReading(parent.file(names.last ?? name))
      return (name, reading.size, Locked(.file(reading)))
    case .symlink, .special:
      throw .notAFile
    }
  }

  private static func failure(reading path: String, _ error: SystemError) -> Failure {
    let (code, cause) =
      switch error {
      case .changed: ("source_changed", "It changed while it was read. Send it again.")
      case .notAFile: ("invalid_path", "It is neither a file nor a folder.")
      case .inDataFolder: ("path_in_data_folder", "The data folder holds the gateway's key.")
      default: ("path_unreadable", "\(error.reason). Check the path and its permissions.")
      }
    return Failure(code, "Cannot send \(path.quoted): \(cause)")
  }
}

extension SystemError {
  static let changed = SystemError("read a file that is changing", code: ESTALE)
  fileprivate static let notAFile = SystemError("read what is no file", code: EINVAL)
  fileprivate static let inDataFolder = SystemError("send the data folder", code: EPERM)
}
