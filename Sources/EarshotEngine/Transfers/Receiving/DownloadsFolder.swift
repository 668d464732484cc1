import EarshotIO
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Where received files land.
@Network
struct DownloadsFolder {
  let path: String
  let hasFolderPerSender: Bool
  let database: Database
  let peerName: (PeerID) -> DisplayName

  /// The folder within it for that sender's files, if senders have their own.
  ///
  /// Anyone can take any name, so a folder stays with the key that first had it.
  func folder(for peer: PeerID) async throws(Problem) -> FileName? {
    guard hasFolderPerSender else { return nil }
    let given = FileName(fitting: peerName(peer).text).text
    // A sender is not to choose a hidden folder, such as `.ssh`.
    let name = given.utf8.first == UInt8(ascii: ".") ? "_" + given : given
    let claimed: String? = try await database.write { connection in
      for candidate in [name, "\(name) (\(peer.short))", peer.rawValue] {
        try connection.run("INSERT OR IGNORE INTO sender_folders VALUES (\(peer), \(candidate))")
      }
      return try connection.value("SELECT name FROM sender_folders WHERE peer = \(peer)")
    }
    return FileName(fitting: claimed ?? peer.rawValue)
  }
}
