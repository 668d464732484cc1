import EarshotCrypto
import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotStore

/// Who may update a replica: the same peer, through the same app, under the same name.
struct ReplicaOwner: Hashable, Sendable {
  let digest: [UInt8]

  init(_ flow: Flow, _ summary: TransferSummary) {
    var facts = BinaryWriter()
    facts.write(flow.peer.rawValue, flow.app?.text, summary.kind.rawValue, summary.name)
    digest = SHA256.digest(facts.bytes)
  }

  fileprivate init(digest: [UInt8]) { self.digest = digest }
}

/// What is stored of a file or folder that another gateway has delivered. It holds no names, since it
/// outlives the history.
struct ReplicaRecord: Sendable {
  typealias IndexID = Identifier<ReplicaRecord>

  let owner: ReplicaOwner
  /// The digest of its path, from `place(of:)`.
  var place: [UInt8]
  /// The transfer that landed there last.
  var revision: TransferID
  var isUpdated: Bool
  var inode: UInt64
  var top: IndexEntry
  var sha256: SHA256Digest?
  /// Of a folder: names the file of its `ReplicaIndex`.
  var indexID: IndexID?
  var indexCount = 0

  /// `path` is relative to the downloads folder, so that records outlive a move of that folder.
  static func place(of path: RelativePath) -> [UInt8] { SHA256.digest(path.joined) }
}

/// The `replicas` table.
struct ReplicaTable {
  private static let columns: SQL =
    "owner, place, revision, is_updated, inode, top, sha256, index_id, index_count"

  private let connection: Connection

  init(_ connection: Connection) { self.connection = connection }

  /// In the order in which an update tries them: the one that was updated last, and then the newest.
  func candidates(of owner: ReplicaOwner) throws -> [ReplicaRecord] {
    try connection.rows(
      """
      SELECT \(Self.columns) FROM replicas WHERE owner = \(owner.digest)
      ORDER BY is_updated DESC, position DESC LIMIT 100
      """
    ) { row in
      try ReplicaRecord(
        owner: ReplicaOwner(digest: row.next()), place: row.next(), revision: row.next(),
        isUpdated: row.next(), inode: UInt64(bitPattern: row.next()),
        top: IndexEntry(encoded: row.next()),
        sha256: row.next([UInt8]?.self).map(SHA256Digest.init(encoded:)), indexID: row.next(),
        indexCount: row.next())
    }
  }

  /// It also replaces any other at the record's own place.
  func replace(at place: [UInt8], with record: ReplicaRecord?) throws {
    try connection.run("DELETE FROM replicas WHERE place = \(place)")
    guard let record else { return }
    try connection.run(
      """
      INSERT OR REPLACE INTO replicas (\(Self.columns)) VALUES (
        \(record.owner.digest), \(record.place), \(record.revision), \(record.isUpdated),
        \(Int64(bitPattern: record.inode)), \(record.top.encoded), \(record.sha256?.bytes),
        \(record.indexID), \(record.indexCount))
      """)
  }

  func places() throws -> Set<[UInt8]> {
    Set(try connection.rows("SELECT place FROM replicas") { try $0.next([UInt8].self) })
  }

  func indexIDs() throws -> Set<String> {
    Set(
      try connection.rows("SELECT index_id FROM replicas WHERE index_id IS NOT NULL") {
        try $0.next(String.self)
      })
  }

  /// Notes which places are empty now, and forgets those that have been so for `time`.
  func noteMissing(_ missing: Set<[UInt8]>, at now: RunningTime, forgettingAfter time: Duration)
    throws
  {
    let earlier = try connection.rows(
      "SELECT place, missing_since FROM replicas WHERE missing_since IS NOT NULL"
    ) { try (place: $0.next([UInt8].self), since: $0.next(RunningTime.self)) }
    for (place, since) in earlier {
      if !missing.contains(place) {
        try connection.run("UPDATE replicas SET missing_since = NULL WHERE place = \(place)")
      } else if since + time <= now {
        try replace(at: place, with: nil)
      }
    }
    for place in missing.subtracting(earlier.map(\.place)) {
      try connection.run("UPDATE replicas SET missing_since = \(now) WHERE place = \(place)")
    }
  }
}
