import EarshotModels
import EarshotRuntime
import Foundation
import TestSupport
import Testing

/// Alice's files, and her copies of them at Bob.
@Network
struct Backup {
  let world: World
  let alice: SimulatedPeer
  let bob: SimulatedPeer
  let pair: SessionID

  static func run(seed: UInt64 = 0, _ test: @escaping @Network (Backup) async throws -> Void)
    async throws
  {
    try await World.runLinked(seed: seed) { world, alice, bob in
      try await world.bring(bob, into: nil, by: alice)
      try await test(
        Backup(world: world, alice: alice, bob: bob, pair: #require(alice.pair(with: bob))))
    }
  }

  func write(_ files: [String: String]) throws {
    for (path, text) in files { try world.folder.write(path, text) }
  }

  /// The path of something in Bob's downloads folder.
  subscript(copy path: String) -> String { bob.downloads + "/" + path }

  func writeCopy(_ path: String, _ text: String) throws {
    try Data(text.utf8).write(to: URL(filePath: self[copy: path]))
  }

  var copies: [String: String] {
    get throws { try BackupLedger.contents(of: bob.downloads).filter { !$0.key.hasPrefix(".") } }
  }

  /// As `path=content`, without the folder that names the update.
  var versions: [String] {
    get throws {
      try BackupLedger.contents(of: self[copy: ".earshot-versions"])
        .map { $0.key.drop { $0 != "/" }.dropFirst() + "=" + $0.value }.sorted()
    }
  }

  /// Returns the transfer as Bob has it, once both ends agree that it is completed.
  @discardableResult
  func send(_ name: String = "tree", updating: Bool = true) async throws -> Transfer {
    // A file that is younger than the kernel's tick gets no version tag. That clock is the real one.
    usleep(12_000)
    return try await finish(#require(await alice.send(name, in: pair, updating: updating)))
  }

  @discardableResult
  func finish(_ id: TransferID) async throws -> Transfer {
    try await world.finish(id, at: alice, bob)
    let (sent, received) = try (#require(alice[id]), #require(bob[id]))
    try #require([sent.state, received.state] == [.completed, .completed], "\(received)")
    #expect(sent.counts == received.counts && sent.sha256 == received.sha256)
    return received
  }

  /// How many bytes pass over transfers' links meanwhile, in both directions.
  func traffic(of work: () async throws -> Void) async rethrows -> Int {
    let before = world.network.bulkAllowance
    try await work()
    return before - world.network.bulkAllowance
  }
}

extension Transfer {
  /// Its files, and how many an update found unchanged, replaced, and landed beside another.
  var counts: [Int?] { [files, unchanged, replaced, conflicts] }
}

func status(of path: String) -> stat {
  var status = stat()
  lstat(path, &status)
  return status
}

func setDate(of path: String, to seconds: Int) {
  utimes(path, Array(repeating: timeval(tv_sec: seconds, tv_usec: 0), count: 2))
}
