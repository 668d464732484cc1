import EarshotCrypto
import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Foundation
import TestSupport
import Testing

@testable import EarshotEngine

@Suite struct StagingTests {
  private struct Crash: Error {}

  private let scratch: TemporaryFolder
  private let downloads: Folder
  private let hidden = FileName(fitting: ".hidden")

  init() throws {
    scratch = try TemporaryFolder()
    downloads = try Folder(making: scratch["downloads"])
  }

  private func add(_ path: String, _ text: String, to files: StagedFiles, ending: Bool = true)
    throws
  {
    let entry = ContentEntry(
      path: try #require(RelativePath(joined: Array(path.utf8))), kind: .file, permissions: 0o644,
      modified: nil)
    _ = try files.beginFile(entry, number: 0)
    try Array(text.utf8).withUnsafeBytes { try files.write($0, at: 0) }
    if ending { try files.endFile(entry, number: 0, checksum: XXH3.checksum(of: Array(text.utf8))) }
  }

  /// Every file below `folder`, as `path=content`.
  private func contents(of folder: String) throws -> [String] {
    try FileManager.default.subpathsOfDirectory(atPath: scratch[folder]).sorted().compactMap {
      path in
      FileManager.default.contents(atPath: scratch["\(folder)/\(path)"])
        .map { "\(path)=\(String(decoding: $0, as: UTF8.self))" }
    }
  }

  /// Without the hidden folder's ledger, which outlasts the move.
  private func landed() throws -> [String] {
    try contents(of: "downloads").filter { !$0.hasPrefix(".hidden/ledger") }
  }

  private func position(files: Int, offset: Int64 = 0) -> ContentPosition {
    var position = ContentPosition()
    (position.entries, position.files, position.offset) = (files, files, offset)
    return position
  }

  private func atomicMove(commit: @escaping (MoveIntent) throws -> Void = { _ in }) -> AtomicMove {
    let summary = TransferSummary(name: FileName(fitting: "a.txt"), kind: .file, size: 3, files: 1)
    return AtomicMove(from: hidden, in: downloads, summary: summary, commit: commit)
  }

  /// Stages one file, and crashes once its place is committed.
  private func interruptedMove() async throws -> MoveIntent {
    try add("", "new", to: StagedFiles(hidden, in: downloads, kind: .file))
    var committed: MoveIntent?
    let atomicMove = atomicMove {
      committed = $0
      throw Crash()
    }
    await #expect(throws: Crash.self) { try await atomicMove.move(into: nil, size: 3, digest: nil) }
    return try #require(committed)
  }

  @Test func entriesThatWantTheSameNameAreAllKept() throws {
    let files = try StagedFiles(hidden, in: downloads, kind: .folder)
    for (path, text) in [("a", "1"), ("a", "2"), ("a/b", "3"), ("c", "4"), ("a/d", "5")] {
      try add(path, text, to: files)
    }
    #expect(
      try contents(of: "downloads/.hidden/content") == [
        "a=1", "a (2)=2", "a (3)/b=3", "a (3)/d=5", "c=4",
      ])
  }

  @Test func nothingIsWrittenThroughASymlink() throws {
    let files = try StagedFiles(hidden, in: downloads, kind: .folder)
    try scratch.write("outside/file", "safe")
    symlink(scratch["outside"], scratch["downloads/.hidden/content/folder"])
    symlink(scratch["outside/file"], scratch["downloads/.hidden/content/file"])
    try add("folder/file", "1", to: files)
    try add("file", "2", to: files)
    #expect(try contents(of: "outside") == ["file=safe"])
    #expect(try scratch.text("downloads/.hidden/content/folder (2)/file") == "1")
  }

  @Test func goingBackToACheckpointUndoesAllThatCameAfterIt() throws {
    let files = try StagedFiles(hidden, in: downloads, kind: .folder)
    try add("a", "whole", to: files)
    try add("sub/b", "synced, and more", to: files, ending: false)
    let (checkpoint, _) = try files.makeCheckpoint(at: position(files: 1, offset: 6))
    try add("sub/b", "synced, and more", to: files)
    try add("a", "twin", to: files)
    _ = try files.makeCheckpoint(at: position(files: 3))

    let resumed = try #require(try StagedFiles(hidden, in: downloads, at: checkpoint))
    #expect(try contents(of: "downloads/.hidden/content") == ["a=whole", "sub/b=synced"])
    try add("sub/b", "", to: resumed)
    try add("a", "twin", to: resumed)
    #expect(
      try contents(of: "downloads/.hidden/content") == ["a=whole", "a (2)=twin", "sub/b=synced"])
  }

  @Test(arguments: ["content/a", "content/b", "ledger", ""])
  func aCheckpointDoesNotHoldOnceSomethingIsMissing(missing: String) throws {
    let files = try StagedFiles(hidden, in: downloads, kind: .folder)
    try add("a", "whole", to: files)
    try add("b", "part", to: files, ending: false)
    let (checkpoint, _) = try files.makeCheckpoint(at: position(files: 1, offset: 4))
    try FileManager.default.removeItem(atPath: scratch["downloads/.hidden/\(missing)"])
    #expect(try StagedFiles(hidden, in: downloads, at: checkpoint) == nil)
  }

  @Test func aNameThatIsTakenAtTheLastMomentIsNotReplaced() async throws {
    try add("", "new", to: StagedFiles(hidden, in: downloads, kind: .file))
    let atomicMove = atomicMove { [scratch] in
      if $0.path.text == "a.txt" { try scratch.write("downloads/a.txt", "old") }
    }
    #expect(try await atomicMove.move(into: nil, size: 3, digest: nil).path.text == "a (2).txt")
    #expect(try landed() == ["a (2).txt=new", "a.txt=old"])
  }

  @Test(arguments: 0...2)
  func aCrashAtAnyStepOfLandingLeavesOneCopy(stepsTaken: Int) async throws {
    let landing = try await interruptedMove()
    if stepsTaken >= 1 { rename(scratch["downloads/.hidden/content"], scratch["downloads/a.txt"]) }
    if stepsTaken >= 2 { try downloads.remove(hidden) }
    #expect(try await atomicMove().resume(landing) == landing)
    #expect(try landed() == ["a.txt=new"])
  }

  @Test func aFileThatTookTheNameDuringACrashIsNotTakenForTheTransfer() async throws {
    let landing = try await interruptedMove()
    try scratch.write("downloads/a.txt", "other")
    #expect(try await atomicMove().resume(landing)?.path.text == "a (2).txt")
    #expect(try landed() == ["a (2).txt=new", "a.txt=other"])
  }

  @Test func aFileThatItsOwnerMovedOnDuringACrashIsNotFetchedAgain() async throws {
    let landing = try await interruptedMove()
    rename(scratch["downloads/.hidden/content"], scratch["elsewhere"])
    #expect(try await atomicMove().resume(landing) == landing)
  }

  @Test func contentThatWasDeletedDuringACrashIsNotCalledLanded() async throws {
    let landing = try await interruptedMove()
    try downloads.remove(hidden)
    #expect(try await atomicMove().resume(landing) == nil)
  }

  @Test func aDiscardedFileLeavesNoTraceInLaterCheckpoints() throws {
    let files = try StagedFiles(hidden, in: downloads, kind: .folder)
    try add("a", "whole", to: files)
    for isInLedger in [false, true] {
      try add("b", "part", to: files, ending: false)
      if isInLedger { _ = try files.makeCheckpoint(at: position(files: 1, offset: 4)) }
      try files.discardFile()
    }
    try add("c", "whole", to: files)
    let (checkpoint, _) = try files.makeCheckpoint(at: position(files: 2))
    #expect(try StagedFiles(hidden, in: downloads, at: checkpoint) != nil)
    #expect(try contents(of: "downloads/.hidden/content") == ["a=whole", "c=whole"])
  }

  @Test(
    arguments: [
      ("10:30 é.txt", ":", "10_30 é.txt"), ("10:30 é.txt", "é", "10_30 _.txt"),
      ("con.txt", "^con", "_con.txt"), ("a#b&c.txt", "#", "_a_b_c.txt"),
      (".DS_Store", "^[.]", "_.DS_Store"), ("setup.exe", "[.]exe", "_setup_exe"),
    ], [EINVAL, ENOENT, EPERM, EACCES, EIO])
  func aNameThatTheDiskRefusesIsSimplifiedUntilItIsTaken(
    name: (given: String, disliked: String, taken: String), code: Int32
  ) throws {
    let disliked = try Regex(name.disliked)
    var search = NameSearch(for: FileName(fitting: name.given), isFolder: false)
    let taken = try search.first { name throws(SystemError) in
      guard !name.text.contains(disliked) else { throw SystemError("make a file", code: code) }
      return name.text
    }
    #expect(taken == name.taken)
    #expect(throws: SystemError.self) {
      try search.first { _ throws(SystemError) in throw SystemError("make a file", code: EINVAL) }
    }
  }

  @Test func theReserveIsTheLesserOfATwentiethAndAGibibyte() {
    #expect(DiskSpace(total: 1000, available: 300).spare == 250)
    #expect(DiskSpace(total: 1 << 40, available: 3 << 30).spare == 2 << 30)
  }

  /// The pieces are in and out of step with the blocks of the hashing thread, and a link ends between.
  @Test(arguments: [1, 100_000, 262_144]) func bytesThatAreSentAgainAreHashedOnce(scale: Int)
    async throws
  {
    let (digest, bytes) = (RunningDigest(), RawBuffer(size: 100 * scale))
    var random = SeededRandom(seed: 1)
    bytes.bytes.copyBytes(from: random.data(count: 100 * scale))
    for range in [0..<60, 20..<40, 40..<61, 61..<100] {
      try? await digest.running(withSHA256: true, on: Runtime()) {
        let (start, end) = (range.lowerBound * scale, range.upperBound * scale)
        await digest.add(UnsafeRawBufferPointer(bytes[start..<end]), at: Int64(start))
        if range.upperBound == 61 { throw CancellationError() }
      }
    }
    let hashes = await digest.finish()
    #expect(hashes.sha256?.bytes == SHA256.digest(Array(bytes.bytes)))
    #expect(hashes.checksum == XXH3.checksum(of: Array(bytes.bytes)))
  }
}
