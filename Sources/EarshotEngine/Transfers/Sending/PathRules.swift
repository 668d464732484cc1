import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

/// Which part of this computer's disks a caller may send from.
package enum PathAccess: Sendable {
  case anywhere
  /// Only what lies in these folders once symlinks are resolved.
  case under([String])
}

/// A path that a caller may send. Making one looks at the disk.
struct SendablePath: Sendable {
  let resolved: String
  /// As the caller named it, which for a symlink is not its target's name.
  let name: FileName
  let dataFolder: FileStatus.Identity

  init(_ path: String, access: PathAccess, dataFolder: FileStatus.Identity) throws(Problem) {
    guard path.utf8.first == FileName.separator, !path.utf8.contains(0) else {
      throw .invalid(
        "invalid_path", "The path \(path.quoted) is not absolute. Give all of it, from the first /."
      )
    }
    self.dataFolder = dataFolder
    // A caller learns nothing of what it may not send, not even whether it exists. So a path that
    // leads nowhere is judged by the nearest folder above it, and none may wander out and back.
    let found = Result { () throws(SystemError) in try resolvedPath(path) }
    let nearest = Self.ancestry(of: path).lazy.compactMap { try? resolvedPath($0) }.first ?? "/"
    let above = Set(Self.ancestry(of: (try? found.get()) ?? nearest).compactMap(Self.identity))
    if case .under(let roots) = access,
      above.isDisjoint(with: roots.compactMap(Self.identity)) || Self.climbs(path)
    {
      throw .forbidden(
        "path_not_allowed",
        "This caller may send by path only from folders that the gateway was given with "
          + "--send-from, and with no .. in the path. Upload the file, or start the gateway with that option."
      )
    }
    guard !above.contains(dataFolder) else {
      throw .forbidden(
        "path_in_data_folder",
        "The gateway's data folder holds its key and history, and is never sent. "
          + "Choose something outside it.")
    }
    do { resolved = try found.get() } catch { throw Problem(reading: path, error) }
    name = Self.lastName(of: path) ?? Self.lastName(of: resolved) ?? FileName(fitting: "root")
  }

  /// The path and each folder above it.
  private static func ancestry(of path: String) -> [String] {
    let bytes = Array(path.utf8.prefix(Int(PATH_MAX)))
    let ends = bytes.indices.filter { bytes[$0] == FileName.separator }
    return [path] + ends.reversed().map { String(decoding: bytes[...$0], as: UTF8.self) }
  }

  /// Folders are compared by identity, which no second mount or spelling changes. One that cannot
  /// be looked at matches nothing.
  private static func identity(of path: String) -> FileStatus.Identity? {
    try? FileStatus(path: path).identity
  }

  private static func climbs(_ path: String) -> Bool {
    path.utf8.split(separator: FileName.separator).contains { $0.elementsEqual("..".utf8) }
  }

  private static func lastName(of path: String) -> FileName? {
    path.utf8.split(separator: FileName.separator).last.flatMap { FileName($0) }
  }
}

extension Problem {
  init(reading path: String, _ error: SystemError) {
    self =
      switch error.code {
      case ENOENT, ENOTDIR:
        .notFound(
          "path_not_found",
          "There is nothing at \(path.quoted) on the gateway's disk. Check the path."
        )
      case EACCES, EPERM:
        .forbidden(
          "path_unreadable",
          "The gateway's user may not read \(path.quoted). Change its permissions, or upload it.")
      default:
        .invalid("invalid_path", "\(path.quoted) cannot be sent: \(error.reason). Check the path.")
      }
  }
}
