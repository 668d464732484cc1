import EarshotFiles
import EarshotSystem
import Foundation
import TestSupport
import Testing

@Suite struct StatusPrefetchTests {
  /// A helper thread that runs when the test says so.
  private final class Helper: WorkQueue {
    private let waiting = Locked<[@Sendable () -> Void]>([])

    func post(_ work: @escaping @Sendable () -> Void) { waiting.withLock { $0.append(work) } }
    func drain() async -> Bool { false }
    func catchUp() { for work in waiting.withLock({ exchange(&$0, with: []) }) { work() } }
  }

  private let scratch: TemporaryFolder
  private let helper = Helper()
  /// Each file is as many bytes long as its name says.
  private let names = (0..<600).map { FileName(fitting: "\($0)") }

  init() throws {
    scratch = try TemporaryFolder()
    for size in names.indices { try scratch.write("\(size)", String(repeating: "x", count: size)) }
  }

  @Test(arguments: [0, 1, 250, 600])
  func theHelperFetchesWhatTheCallerHasNotComeTo(lead: Int) throws {
    let prefetch = try #require(
      StatusPrefetch(of: names, in: try Folder(path: scratch.path), on: helper))
    #expect((0..<lead).allSatisfy { prefetch.take($0) == nil })
    helper.catchUp()
    #expect((lead..<600).map { prefetch.take($0)?.size } == (lead..<600).map(Int64.init))
    #expect((0..<lead).allSatisfy { prefetch.take($0) == nil })
  }

  @Test func whatIsNoRegularFileIsLeftToTheCaller() throws {
    for name in ["1", "2", "3"] { unlink(scratch[name]) }
    mkdir(scratch["1"], 0o700)
    symlink("4", scratch["2"])
    let prefetch = try #require(
      StatusPrefetch(of: names, in: try Folder(path: scratch.path), on: helper))
    helper.catchUp()
    #expect((0...4).map { prefetch.take($0)?.size } == [0, nil, nil, nil, 4])
  }

  @Test func aHelperThatIsBehindKeepsNoFolderOpen() throws {
    weak var used: Folder?
    do {
      let folder = try Folder(path: scratch.path)
      used = folder
      #expect(StatusPrefetch(of: names, in: folder, on: helper) != nil)
    }
    #expect(used == nil)
  }

  @Test(arguments: [1, 100, 1000])
  func aWalkGivesEachFileItsOwnStatusWheneverTheHelperRuns(period: Int) throws {
    var walk = try TreeWalk(Folder(path: scratch.path), prefetchingOn: helper)
    var sizes: [Int64] = []
    while case .found(let item) = try walk.next() {
      let size = try #require(try item.status()).size
      #expect(item.name.text == "\(size)")
      sizes.append(size)
      if sizes.count.isMultiple(of: period) { helper.catchUp() }
    }
    #expect(sizes.sorted() == Array(0..<600))
  }
}
