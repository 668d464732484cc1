import EarshotFiles
import EarshotSystem
import Glibc

/// A folder as `multipart/form-data`, made as it is read. Symlinks are never followed.
final class MultipartFolder {
  private static let reasonsToSkip: [Int32: SkippedList.Reason] = [
    EACCES: .unreadable, ENOENT: .vanished, SystemError.changed.code: .changing,
  ]

  private(set) var skipped = SkippedList()
  /// The entry that is being read.
  private(set) var current = RelativePath.top
  /// Whether symlinks that stay inside the folder are sent.
  let hasSymlinks: Bool
  private let top: FileName
  private let boundary: String
  private let exclusions: Exclusions
  private let avoided: FileStatus.Identity?
  private var walk: TreeWalk
  private var reader: FileReader?
  private var hasEnded = false

  init(
    _ folder: Folder, named name: FileName, boundary: String, excluding exclusions: Exclusions,
    withSymlinks: Bool, avoiding: FileStatus.Identity?
  ) throws(SystemError) {
    top = name
    hasSymlinks = withSymlinks
    self.boundary = boundary
    self.exclusions = exclusions
    avoided = avoiding
    walk = try TreeWalk(folder)
  }

  /// Nil at the end. Small files are gathered into one piece.
  func next() throws(SystemError) -> [UInt8]? {
    var piece: [UInt8] = []
    while !hasEnded, piece.count < FileReader.pieceSize {
      if let content = try reader?.next() {
        piece += content
        continue
      }
      reader = nil
      switch try walk.next() {
      case .found(let item):
        current = item.path
        do {
          piece += try begin(item)
        } catch {
          guard let reason = Self.reasonsToSkip[error.code] else { throw error }
          skipped.add(item.path, because: reason)
        }
      case .left(let folder, let path):
        // It follows its contents, so that its date is set when nothing changes it again.
        piece += head(of: path, .folder, with: FileAttributes(try folder.status()))
      case nil:
        piece += "\r\n--\(boundary)--\r\n".utf8
        hasEnded = true
      }
    }
    return piece.isEmpty ? nil : piece
  }

  private func begin(_ item: TreeWalk.Item) throws(SystemError) -> [UInt8] {
    guard let status = try item.status(),
      !exclusions.matches(item.path, isFolder: status.kind == .folder)
    else { return [] }
    func skip(_ reason: SkippedList.Reason) { skipped.add(item.path, because: reason) }
    switch status.kind {
    // In a form, the top folder's name is part of each path.
    case _ where item.path.names.count >= RelativePath.deepest: skip(.tooDeep)
    case _ where status.identity == avoided: skip(.dataFolder)
    case .special: skip(.special)
    case .symlink:
      guard hasSymlinks, let target = walk.target(ofSymlink: item) else {
        skip(.symlink)
        break
      }
      return head(of: item.path, .symlink(target), with: FileAttributes(modified: status.modified))
    case .folder: try walk.enter(item)
    case .file:
      let opened = try FileReader(item.parent.file(item.name))
      // A part cannot be taken back. Most files are one piece, and so are checked before theirs begins.
      let first = try opened.next() ?? []
      reader = opened
      return head(of: item.path, .file, with: opened.attributes) + first
    }
    return []
  }

  /// The extended form of the name (RFC 8187) carries any bytes exactly.
  private func head(of path: RelativePath, _ kind: EntryKind, with attributes: FileAttributes)
    -> [UInt8]
  {
    let name =
      RelativePath([top] + path.names).joined + (kind == .folder ? [FileName.separator] : [])
    let disposition = "form-data; name=\"file\"; filename*=UTF-8''\(name.percentEncoded)"
    var headers = [(name: "Content-Disposition", value: disposition)] + attributes.headers
    if let target = kind.target {
      headers.append((FileAttributes.symlinkHeader, target.bytes.percentEncoded))
    }
    let lines = headers.map { "\($0.name): \($0.value)\r\n" }.joined()
    return Array("\r\n--\(boundary)\r\n\(lines)\r\n".utf8)
  }
}
