import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// Which part of this computer's disks a caller may send from.
package enum PathAccess: Sendable {
  case anywhere
  /// Only what lies in these folders once symlinks are resolved.
  case under([FilePath])
  case nowhere
}

/// A path that a caller may send. Making one looks at the disk.
struct SendablePath: Sendable {
  let resolved: FilePath
  /// As the caller named it, which for a symlink is not its target's name.
  var name: FileName
  var exclusions = Exclusions.none
  let dataFolder: FileStatus.Identity

  init(_ path: FilePath, access: PathAccess, dataFolder: FileStatus.Identity) throws(Failure) {
    if case .nowhere = access { throw .noPathsForApps }
    guard path.isAbsolute, !path.bytes.contains(0) else {
      throw .invalid(
        "invalid_path", "The path \(path.quoted) is not absolute. Give all of it, from the first /."
      )
    }
    self.dataFolder = dataFolder
    // A caller must not learn whether a path that it may not send exists. So a missing path is
    // judged by the nearest folder above it, and `..`, which could probe outside, is refused.
    let found = Result { () throws(SystemError) in try path.resolved() }
    let nearest =
      Self.ancestry(of: path).lazy.compactMap { try? $0.resolved() }.first ?? FilePath("/")
    let above = Set(Self.ancestry(of: (try? found.get()) ?? nearest).compactMap(Self.identity))
    if case .under(let roots) = access,
      above.isDisjoint(with: roots.compactMap(Self.identity)) || Self.hasParentReference(path)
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
    do { resolved = try found.get() } catch { throw Failure(reading: path, error) }
    name = path.lastName ?? resolved.lastName ?? FileName(fitting: "root")
  }

  /// The path and each folder above it.
  private static func ancestry(of path: FilePath) -> [FilePath] {
    let bytes = Array(path.bytes.prefix(Int(PATH_MAX)))
    let ends = bytes.indices.filter { bytes[$0] == FileName.separator }
    return [path] + ends.reversed().map { FilePath(bytes: bytes[...$0]) }
  }

  /// Folders are compared by identity, which no second mount or spelling changes. One that cannot
  /// be looked at matches nothing.
  private static func identity(of path: FilePath) -> FileStatus.Identity? {
    try? FileStatus(path: path).identity
  }

  private static func hasParentReference(_ path: FilePath) -> Bool {
    path.components.contains { $0.elementsEqual("..".utf8) }
  }
}

extension Failure {
  static let noPathsForApps = forbidden(
    "path_not_allowed", "An app's token never sends by path. Upload the file.")

  init(reading path: FilePath, _ error: SystemError) {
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
