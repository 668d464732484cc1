import EarshotFiles
import EarshotSystem
import Glibc

/// A file or folder on this computer, as the body of a request.
struct DiskUpload: Sendable {
  private enum Content {
    case file(FileReader)
    case folder(MultipartFolder)
  }

  /// Nil for a folder, which is not measured first.
  let length: Int64?
  private let path: FilePath
  private let name: FileName
  private let boundary = "earshot-" + randomBytes(16).hex
  private let content: Locked<Content>
  private let worker = Worker(named: "upload")

  /// What of a folder has been left out so far.
  var skipped: [Transfer.Skipped] {
    content.withLock { if case .folder(let form) = $0 { form.skipped.items } else { [] } }
  }

  /// The data folder holds a gateway's key and history, so it is never part of an upload.
  init(
    path: FilePath, excluding exclusions: Exclusions, withSymlinks: Bool,
    avoiding dataFolder: String
  )
    async throws(Failure)
  {
    self.path = path
    (name, length, content) = try await worker.run { [boundary] () throws(Failure) in
      do throws(SystemError) {
        return try Self.open(
          path, excluding: exclusions, withSymlinks: withSymlinks, avoiding: dataFolder,
          boundary: boundary)
      } catch {
        throw Self.failure(reading: path, error)
      }
    }
  }

  func request(in session: SessionID) -> APIRequest {
    content.withLock { content in
      switch content {
      case .file(let reader):
        reader.attributes.headers.reduce(.put("sessions", session, "files", name.text)) {
          $0.with(header: $1.name, $1.value)
        }
      case .folder(let form):
        .post("sessions", session, "transfers").with("symlinks", form.hasSymlinks ? "true" : nil)
          .with(header: "Content-Type", "multipart/form-data; boundary=\(boundary)")
      }
    }
  }

  /// Nil at the end.
  func next() async throws(Failure) -> [UInt8]? {
    try await worker.run { () throws(Failure) in
      do throws(SystemError) {
        return try content.withLock { content throws(SystemError) in
          switch content {
          case .file(let reader): try reader.next()
          case .folder(let form): try form.next()
          }
        }
      } catch {
        throw Self.failure(reading: currentPath, error)
      }
    }
  }

  private var currentPath: FilePath {
    content.withLock { content in
      guard case .folder(let form) = content else { return path }
      return FilePath(bytes: path.bytes + [FileName.separator] + form.current.joined)
    }
  }

  private static func open(
    _ path: FilePath, excluding exclusions: Exclusions, withSymlinks: Bool,
    avoiding dataFolder: String,
    boundary: String
  )
    throws(SystemError) -> (FileName, Int64?, Locked<Content>)
  {
    let resolved = try path.resolved()
    let name = path.lastName ?? resolved.lastName ?? FileName(fitting: "root")
    // A data folder that cannot be resolved cannot be read either, so it needs no check.
    let secret = try? FilePath(dataFolder).resolved()
    if let secret, resolved.components.starts(with: secret.components) { throw .inDataFolder }
    let names = resolved.components.compactMap { FileName($0) }
    let parent = try Folder(path: "/").passing(through: names.dropLast())
    switch try FileStatus(path: resolved).kind {
    case .folder:
      let form = try MultipartFolder(
        names.last.map(parent.folder) ?? parent, named: name, boundary: boundary,
        excluding: exclusions, withSymlinks: withSymlinks,
        avoiding: secret.flatMap { try? FileStatus(path: $0).identity })
      return (name, nil, Locked(.folder(form)))
    case .file:
      let reader = try FileReader(parent.file(names.last ?? name))
      return (name, reader.size, Locked(.file(reader)))
    case .symlink, .special:
      throw .notAFile
    }
  }

  private static func failure(reading path: FilePath, _ error: SystemError) -> Failure {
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
