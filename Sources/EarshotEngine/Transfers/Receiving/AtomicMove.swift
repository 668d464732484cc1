import EarshotDomain
import EarshotFiles
import EarshotSystem
import Glibc

/// Moves staged content to its real name: once, whole, and never over anything else.
///
/// The place and the inode are committed before the move. Whatever step a crash follows, `resume`
/// can then tell whether the move was made, and so never makes a second copy. The hidden folder
/// is left for the caller to remove, once the outcome is stored.
struct AtomicMove {
  private let downloads: Folder
  private let stagingName: FileName
  private let summary: TransferSummary
  private let commit: (MoveIntent) async throws -> Void

  init(
    from stagingName: FileName, in downloads: Folder, summary: TransferSummary,
    commit: @escaping (MoveIntent) async throws -> Void
  ) {
    self.downloads = downloads
    self.stagingName = stagingName
    self.summary = summary
    self.commit = commit
  }

  /// `senderFolder` is made in the downloads folder if it is missing.
  func move(
    into senderFolder: FileName?, size: Int64, digest: SHA256Digest?,
    amended: TransferSummary? = nil
  ) async throws
    -> MoveIntent
  {
    let staging = try downloads.folder(stagingName)
    guard let content = try staging.status(of: StagedFiles.contentName) else {
      throw SystemError("find what has arrived", code: ENOENT)
    }
    var (above, target) = ([FileName](), downloads)
    if let senderFolder {
      let inner = try downloads.makeFolder(for: senderFolder)
      (above, target) = ([inner.name], inner.folder)
    }
    var search = NameSearch(for: summary.landingName, isFolder: summary.kind == .folder)
    while true {
      try search.first { name throws(SystemError) in
        guard try target.status(of: name) == nil else {
          throw SystemError("use a name", code: EEXIST)
        }
      }
      var intent = MoveIntent(
        path: RelativePath(above + [search.name]), inode: content.identity.inode, size: size,
        digest: digest, amended: amended)
      intent.variant = search.variant
      try await commit(intent)
      do {
        try staging.move(StagedFiles.contentName, to: target, as: search.name)
      } catch {
        try search.recover(from: error)
        continue
      }
      try sync(target)
      return intent
    }
  }

  /// Ends a move whose intent was committed. Nil if the content is nowhere, and has to be sent again.
  func resume(_ intent: MoveIntent) async throws -> MoveIntent? {
    let senderFolder = intent.path.names.dropLast().first
    let target = try senderFolder.map(existingFolder) ?? downloads
    let found = try intent.path.names.last.flatMap { try target?.status(of: $0) }
    let staging = try existingFolder(stagingName)
    if found?.identity.inode != intent.inode {
      guard let staging else { return nil }
      if try staging.status(of: StagedFiles.contentName) != nil {
        return try await move(
          into: senderFolder, size: intent.size, digest: intent.digest, amended: intent.amended)
      }
      // Only the move empties the hidden folder. So it was made, and the owner has moved the content since.
    }
    try sync(target ?? downloads)
    return intent
  }

  private func sync(_ target: Folder) throws {
    try target.sync()
    if target !== downloads { try downloads.sync() }
  }

  private func existingFolder(_ name: FileName) throws -> Folder? {
    try downloads.status(of: name)?.kind == .folder ? downloads.folder(name) : nil
  }
}

extension TransferSummary {
  /// Valid UTF-8, so that the API can show it, and never with a staging folder's prefix.
  var landingName: FileName {
    let text = name.text
    return FileName(fitting: text.hasPrefix(StagingRecord.namePrefix) ? "_" + text : text)
  }
}
