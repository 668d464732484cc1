import EarshotIO
import EarshotModels
import EarshotProtocol
import Glibc

/// Moves staged content to its real name: once, whole, and never over anything else.
///
/// The place and the inode are committed before the move. Whatever step a crash follows, `resume`
/// can then tell whether the move was made, and so never makes a second copy. The hidden folder
/// is left for the caller to remove, once the outcome is stored.
struct Placement {
  private let downloads: Folder
  private let stagingName: FileName
  private let summary: TransferSummary
  private let commit: (Landing) async throws -> Void

  init(
    from stagingName: FileName, in downloads: Folder, summary: TransferSummary,
    commit: @escaping (Landing) async throws -> Void
  ) {
    self.downloads = downloads
    self.stagingName = stagingName
    self.summary = summary
    self.commit = commit
  }

  /// `senderFolder` is made in the downloads folder if it is missing.
  func land(in senderFolder: FileName?, size: Int64, digest: SHA256Digest?) async throws -> Landing
  {
    let staging = try downloads.folder(stagingName)
    guard let content = try staging.status(of: StagedFiles.contentName) else {
      throw SystemError("find what has arrived", code: ENOENT)
    }
    var (above, target) = ([FileName](), downloads)
    if let senderFolder {
      var search = NameSearch(for: senderFolder, isFolder: true)
      target = try search.first { name throws(SystemError) in try downloads.makeFolder(name) }
      above = [search.name]
    }
    var search = NameSearch(for: wantedName, isFolder: summary.kind == .folder)
    while true {
      try search.first { name throws(SystemError) in
        guard try target.status(of: name) == nil else {
          throw SystemError("use a name", code: EEXIST)
        }
      }
      let landing = Landing(
        path: RelativePath(above + [search.name]), inode: content.identity.inode, size: size,
        digest: digest)
      try await commit(landing)
      do {
        try staging.move(StagedFiles.contentName, to: target, as: search.name)
      } catch {
        try search.recover(from: error)
        continue
      }
      try sync(target)
      return landing
    }
  }

  /// Ends a landing that was committed. Nil if the content is nowhere, and has to be sent again.
  func resume(_ landing: Landing) async throws -> Landing? {
    let senderFolder = landing.path.names.dropLast().first
    let target = try senderFolder.map(existingFolder) ?? downloads
    let landed = try landing.path.names.last.flatMap { try target?.status(of: $0) }
    let staging = try existingFolder(stagingName)
    if landed?.identity.inode != landing.inode {
      guard let staging else { return nil }
      if try staging.status(of: StagedFiles.contentName) != nil {
        return try await land(in: senderFolder, size: landing.size, digest: landing.digest)
      }
      // Only the move empties the hidden folder, so its owner has taken the content on since.
    }
    try sync(target ?? downloads)
    return landing
  }

  /// It is valid UTF-8, so that `path` can tell it, and cannot pass for a hidden folder.
  private var wantedName: FileName {
    let text = summary.name.text
    return FileName(fitting: text.hasPrefix(StagingRecord.namePrefix) ? "_" + text : text)
  }

  private func sync(_ target: Folder) throws {
    try target.sync()
    if target !== downloads { try downloads.sync() }
  }

  private func existingFolder(_ name: FileName) throws -> Folder? {
    try downloads.status(of: name)?.kind == .folder ? downloads.folder(name) : nil
  }
}
