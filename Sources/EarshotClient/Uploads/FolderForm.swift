import EarshotIO
import EarshotProtocol
import Glibc

/// A folder as `multipart/form-data`, made as it is read. Symlinks are never followed.
final class FolderForm {
  private(set) var skipped = SkippedList()
  private let top: FileName
  private let boundary: String
  private let avoided: FileStatus.Identity?
  private var walk: TreeWalk
  private var reading: FileReading?
  private var hasEnded = false

  init(_ folder: Folder, named name: FileName, boundary: String, avoiding: FileStatus.Identity?)
    throws(SystemError)
  {
    top = name
    self.boundary = boundary
    avoided = avoiding
    walk = try TreeWalk(folder)
  }

  /// Nil at the end. Small files are gathered into one piece.
  func next() throws(SystemError) -> [UInt8]? {
    var piece: [UInt8] = []
    while !hasEnded, piece.count < FileReading.pieceSize {
      if let content = try reading?.next() {
        piece += content
        continue
      }
      reading = nil
      switch try walk.next() {
      case .found(let item):
        piece += try begin(item)
      case .left(_, let path):
        // Only an empty folder needs a part of its own, but it does no harm to the others.
        piece += head(of: path, isFolder: true)
      case nil:
        piece += "\r\n--\(boundary)--\r\n".utf8
        hasEnded = true
      }
    }
    return piece.isEmpty ? nil : piece
  }

  private func begin(_ item: TreeWalk.Item) throws(SystemError) -> [UInt8] {
    guard let status = try item.parent.status(of: item.name) else { return [] }
    func skip(_ reason: SkippedList.Reason) { skipped.add(item.path, because: reason) }
    switch status.kind {
    // In a form, the top folder's name is part of each path.
    case _ where item.path.names.count >= RelativePath.deepest: skip(.tooDeep)
    case _ where status.identity == avoided: skip(.dataFolder)
    case .symlink: skip(.symlink)
    case .special: skip(.special)
    case _ where !item.parent.mayRead(item.name): skip(.unreadable)
    case .folder: try walk.enter(item)
    case .file:
      reading = try FileReading(item.parent.file(item.name))
      return head(of: item.path, isFolder: false)
    }
    return []
  }

  /// The extended form of the name (RFC 8187) carries any bytes exactly.
  private func head(of path: RelativePath, isFolder: Bool) -> [UInt8] {
    let name = RelativePath([top] + path.names).joined + (isFolder ? [FileName.separator] : [])
    let disposition = "form-data; name=\"file\"; filename*=UTF-8''\(name.percentEncoded)"
    return Array("\r\n--\(boundary)\r\nContent-Disposition: \(disposition)\r\n\r\n".utf8)
  }
}
