import EarshotDomain
import EarshotFiles
import EarshotHTTP
import EarshotModels
import EarshotRuntime
import EarshotStore
import Foundation
import RuntimeTestSupport
import TestSupport

@testable import EarshotAPI
@testable import EarshotEngine

/// A feed over a real journal and database, which the test writes to in place of peers.
@Network
final class TestFeed {
  nonisolated let clock = VirtualClock()
  nonisolated let sessions = [SessionID.random(), .random()]
  private(set) var feed: EventFeed!
  private(set) var isCongested = false
  private(set) var journal: Journal!
  private(set) var database: Database!

  private let folder: TemporaryFolder
  private let capacity: Int
  private let id: PeerID
  private var runtime: Runtime!

  private init(keeping count: Int, key: UInt8) throws {
    folder = try TemporaryFolder(in: "/dev/shm/")
    capacity = count
    id = PeerID(keyDigest: Array(repeating: key, count: 32))
  }

  /// `key` makes the gateway's ID.
  nonisolated static func run(
    keeping count: Int = 10_000, key: UInt8 = 1, _ test: (TestFeed, TestClient) async throws -> Void
  ) async throws {
    let gateway = try await TestFeed(keeping: count, key: key)
    try await gateway.start()
    try await serving(gateway.respond) { try await test(gateway, $0) }
    await gateway.stop()
  }

  private func start() async throws {
    runtime = Runtime(clock: clock)
    database = try Database(path: folder["earshot.db"], runtime: runtime)
    feed = EventFeed(runtime: runtime, keeping: capacity) { [weak self] in self?.isCongested = $0 }
    journal = try await Journal(
      of: id, database: database, retries: SaveRetryQueue(database: database, runtime: runtime),
      runtime: runtime, emit: feed.publish)
    try await database.write { [sessions] in
      for id in sessions {
        try SessionRecord(id: id, kind: .group, name: nil, createdAt: .now, members: []).save(
          in: $0)
      }
    }
  }

  private func respond(to request: Request) throws -> Response {
    let wanted = try FeedRequest(request)
    return .eventStream { [feed = feed!, journal = journal!] writer in
      let reader = Subscription(to: feed, journal: journal, filter: wanted.filter, sink: writer)
      try await feed.serve(reader, from: wanted.start, journal: journal)
    }
  }

  private func stop() async {
    await runtime.shutDown()
    database.close()
  }

  /// A second later it runs again, on `backup` if one is given.
  func restart(restoring backup: Data? = nil) async throws {
    try await database.purge()
    await stop()
    if let backup { try folder.write("earshot.db", backup) }
    await clock.advance(by: .seconds(1))
    try await start()
  }

  func backUp() async throws -> Data {
    try await database.purge()
    return try folder.read("earshot.db")
  }

  var readerCount: Int { feed.readerCount }

  /// An event that leaves nothing in the database.
  func publish(_ event: Event) { journal.announce(event, to: nil) }

  /// Stores messages. Without `announcing`, it is as if the gateway was killed after the commit.
  func receive(_ texts: String..., in session: Int = 0, announcing: Bool = true) async throws {
    for text in texts {
      let envelope = Envelope(
        id: .random(), session: sessions[session], sentAt: 0, isText: true, body: Array(text.utf8))
      let now = runtime.date
      let position = try await database.write { [id] in
        try MessageTable(connection: $0).insert(envelope, from: id, receivedAt: now)
      }
      guard announcing, let position else { continue }
      journal.announce(
        received: Message(envelope, from: id, mode: .reliable, receivedAt: now), at: position,
        to: nil)
    }
  }

  /// Stores a transfer that has settled, and returns the event that is yet to be published.
  func settle(_ name: String, in session: Int = 0) async throws -> Event {
    let summary = TransferSummary(name: FileName(fitting: name), kind: .file, size: 1, files: 1)
    let queued = TransferRecord(
      id: .random(), session: sessions[session], peer: id, source: nil, createdAt: runtime.date,
      lifecycle: TransferLifecycle(.incoming, summary: summary, deadline: .zero))
    var settled = queued
    settled.lifecycle.apply(.cancel, at: runtime.date)
    try await database.write { [settled] in
      try TransferTable($0).insert(queued)
      try TransferTable($0).update(settled)
    }
    return .transferUpdated(settled.transfer)
  }

  func erase(_ session: Int) async throws {
    let id = sessions[session]
    try await database.write { try ErasureTable(connection: $0).deleteSession(id) }
    publish(
      .sessionDeleted(Session(id: id, kind: .group, state: .ended, createdAt: .now, members: [])))
  }
}

extension TestClient {
  func events(_ query: String = "", after id: String? = nil) async throws -> FeedReader {
    try await FeedReader(
      open("GET", "/?\(query)", headers: id.map { ["Last-Event-ID": $0] } ?? [:]))
  }

  /// The ID of the present.
  func place() async throws -> String? { try await events().entries[0].id }
}

extension FeedReader {
  /// Each message's text, each transfer's name, and the name of each other event.
  var story: [String] { entries.map { $0.data.text.string ?? $0.data.name.string ?? $0.name } }
}
