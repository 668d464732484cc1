import EarshotDomain
import EarshotFiles
import TestSupport
import Testing

@testable import EarshotEngine

@Suite struct ReplicaIndexTests {
  private func entry(_ name: Int, permissions: UInt16) -> IndexEntry {
    let path = RelativePath([FileName(fitting: "\(name)")])
    return IndexEntry(
      ContentEntry(path: path, kind: .file, permissions: permissions, modified: nil))
  }

  /// The larger one has more blocks than are cached.
  @Test(arguments: [100, 20_000]) func theLastEntryOfAKeyHoldsInWhateverOrderTheyAreRead(count: Int)
    throws
  {
    let scratch = try TemporaryFolder()
    let file = try Folder(path: scratch.path).makeFile(FileName(fitting: "index"))
    let index = try ReplicaIndex(top: entry(-1, permissions: 0), file: file, count: 0)
    var expected = (0..<count).map { entry($0, permissions: 0o644) }
    try expected.forEach(index.set)

    var random = SeededRandom(seed: 1)
    for _ in 0..<2000 {
      let name = Int.random(in: 0..<count, using: &random)
      expected[name] = entry(name, permissions: .random(in: 0...0o777, using: &random))
      try index.set(expected[name])
      #expect(try index.entry(for: expected[name].key) == expected[name])
    }
    try index.sync()
    for index in [index, try ReplicaIndex(top: index.top, file: file, count: index.count)] {
      #expect(try expected.allSatisfy { try index.entry(for: $0.key) == $0 })
    }
  }
}
