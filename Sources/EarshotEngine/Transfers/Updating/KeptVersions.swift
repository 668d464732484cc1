import EarshotFiles
import EarshotStore
import FoundationEssentials

/// The record of one folder in `.earshot-versions`, which holds what one update has replaced.
struct KeptVersions: Sendable {
  static let time = Duration.seconds(30 * 86_400)
  /// In the downloads folder.
  static let folderName = FileName(fitting: StagingRecord.namePrefix + "versions")

  let downloads: String
  let name: FileName
  /// Not the date in its name, by which a clock that was wrong at the time would have it removed early.
  let deadline: RunningTime

  func insert(in connection: Connection) throws {
    try connection.run(
      "INSERT OR REPLACE INTO kept_versions VALUES (\(downloads), \(name.text), \(deadline))")
  }

  func delete(in connection: Connection) throws {
    try connection.run(
      "DELETE FROM kept_versions WHERE downloads = \(downloads) AND name = \(name.text)")
  }

  static func expired(at now: RunningTime, in connection: Connection) throws -> [KeptVersions] {
    try connection.rows(
      "SELECT downloads, name, deadline FROM kept_versions WHERE deadline <= \(now)"
    ) {
      try KeptVersions(
        downloads: $0.next(), name: FileName(fitting: $0.next()), deadline: $0.next())
    }
  }
}

extension KeptVersions {
  /// Named such as `2027-01-31T020000Z-k3v9x2ab`, after the time in UTC and the transfer.
  init(replacedBy staging: StagingRecord, on date: Date, at now: RunningTime) {
    let time = date.formatted(Date.ISO8601FormatStyle(timeSeparator: .omitted))
    self.init(
      downloads: staging.downloads,
      name: FileName(fitting: "\(time)-\(staging.id.rawValue.prefix(8))"), deadline: now + Self.time
    )
  }
}
