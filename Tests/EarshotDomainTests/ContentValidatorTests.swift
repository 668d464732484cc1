import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import Testing

@Suite struct ContentValidatorTests {
  private func validator(_ kind: Transfer.Kind, size: Int64?, files: Int = 1) -> ContentValidator {
    let summary = TransferSummary(
      name: FileName(fitting: "x"), kind: kind, size: size, files: files)
    return ContentValidator(of: summary, resumingAt: ContentPosition())
  }

  private func entry(_ names: String..., kind: EntryKind = .file) -> ContentEntry {
    ContentEntry(
      path: RelativePath(names.map(FileName.init(fitting:))), kind: kind, permissions: 0o644,
      modified: nil)
  }

  @Test func aFolderThatIsAsOfferedPasses() throws {
    var validator = validator(.folder, size: 5)
    try validator.begin(entry("sub", "a"))
    try validator.add(bytes: 5)
    try validator.endFile()
    try validator.begin(entry(kind: .folder))
    try validator.checkWhole()
    #expect(
      (validator.position.entries, validator.position.files, validator.position.bytes) == (2, 1, 5))
  }

  @Test func moreBytesOrFilesThanOfferedAreRefused() throws {
    var validator = validator(.folder, size: 5)
    try validator.begin(entry("a"))
    #expect(throws: FormatError.self) { try validator.add(bytes: 6) }
    try validator.endFile()
    #expect(throws: FormatError.self) { try validator.begin(entry("b")) }
  }

  @Test func aShortenedFileIsNotWhole() throws {
    var validator = validator(.file, size: 5)
    try validator.begin(entry())
    try validator.add(bytes: 4)
    try validator.endFile()
    #expect(throws: FormatError.self) { try validator.checkWhole() }
  }

  @Test func aFileOfUnknownSizeIsWholeOnlyWithItsDigest() throws {
    var validator = validator(.file, size: nil)
    try validator.begin(entry())
    try validator.add(bytes: 4)
    #expect(throws: FormatError.self) { try validator.checkWhole() }
    try validator.endFile()
    try validator.checkWhole()
  }

  @Test func framesOutOfOrderAreRefused() throws {
    var validator = validator(.folder, size: 5, files: 2)
    #expect(throws: FormatError.self) { try validator.add(bytes: 1) }
    #expect(throws: FormatError.self) { try validator.endFile() }
    try validator.begin(entry("a"))
    #expect(throws: FormatError.self) { try validator.begin(entry("b")) }
  }

  @Test func whatWasOfferedAsAFileCannotTurnIntoAFolder() {
    var validator = validator(.file, size: 5)
    #expect(throws: FormatError.self) { try validator.begin(entry("a")) }
    #expect(throws: FormatError.self) { try validator.begin(entry(kind: .folder)) }
  }

  @Test(arguments: ["..", "../a", "./..//a", "/etc", "a/../..", "a/..", ""])
  func aSymlinkThatCouldLeaveTheFolderIsRefusedOnTheWire(target: String) {
    var writer = BinaryWriter()
    writer.write("link", "symlink", target, UInt16(0o777), false)
    var validator = validator(.folder, size: 0)
    #expect(throws: FormatError.self) { try validator.begin(ContentEntry(encoded: writer.bytes)) }
  }

  @Test func onlyAnUpdatePassesOverEntriesAndNoMoreThanItOffered() throws {
    let run = UnchangedEntries(entries: 2, files: 1, bytes: 5)
    var plain = validator(.folder, size: 5)
    #expect(throws: FormatError.self) { try plain.pass(run) }
    var summary = TransferSummary(name: FileName(fitting: "x"), kind: .folder, size: 5, files: 1)
    summary.details.update = UpdateReport()
    var update = ContentValidator(of: summary, resumingAt: ContentPosition())
    try update.pass(run)
    try update.checkWhole()
    #expect(throws: FormatError.self) { try update.pass(run) }
    #expect(throws: FormatError.self) { try update.begin(entry("a")) }
  }

  @Test func amendedContentStaysWithinWhatCanBeStored() throws {
    var summary = TransferSummary(name: FileName(fitting: "x"), kind: .folder, size: 5, files: 1)
    summary.details.update = UpdateReport()
    var update = ContentValidator(of: summary, resumingAt: ContentPosition())
    try update.amend(.resized)
    try update.pass(UnchangedEntries(entries: 1, bytes: BinaryReader.largestCount))
    try update.begin(entry("a"))
    #expect(throws: FormatError.self) { try update.add(bytes: 1) }
  }

  @Test func aGatewayWithoutUpdatesIsOfferedNoMoreThanAMillionEntries() {
    var summary = TransferSummary(
      name: FileName(fitting: "x"), kind: .folder, size: 0, files: 1_000_000)
    #expect(summary.refusal(by: []) == nil)
    summary.details.folders = 1
    #expect(summary.refusal(by: [])?.code == "peer_too_old" && summary.refusal(by: .updates) == nil)
  }

  @Test func setuidNeverCrossesTheWire() throws {
    var writer = BinaryWriter()
    writer.write("a", "file", UInt16(0o6755), false)
    #expect(try ContentEntry(encoded: writer.bytes).permissions == 0o755)
  }

  @Test(arguments: [(-1, 1), (.max, 1), (0, -1), (0, 2_000_001)] as [(Int64, Int64)])
  func anOfferWithImpossibleNumbersIsRefused(size: Int64, files: Int64) {
    var writer = BinaryWriter()
    writer.write("a", "folder", Optional(size), files, UInt32(0))
    #expect(throws: FormatError.self) { try TransferSummary(encoded: writer.bytes) }
  }

  @Test func aLongListOfSkippedEntriesIsCutAndSaysSo() throws {
    var list = SkippedList()
    for number in 0..<5000 { list.add(entry("link\(number)").path, because: .symlink) }
    #expect((700..<900).contains(list.items.count))
    #expect(list.items.last?.reason == "more")
    #expect(try SkippedList(encoded: list.encoded) == list)
  }

  @Test func symlinksLeaveRoomToNameAFileThatCouldNotBeRead() {
    var list = SkippedList()
    let path = RelativePath([FileName(fitting: "a")])
    for _ in 0..<5000 { list.add(path, because: .symlink) }
    list.add(path, because: .unreadable)
    #expect(list.items.suffix(2).map(\.reason) == ["unreadable", "more"])
  }

  @Test func theSpeedFollowsAChangeAndFallsToNothing() {
    var meter = RateMeter()
    meter.add(100, over: .milliseconds(100))
    #expect(meter.bytesPerSecond == 1000)
    for _ in 0..<200 { meter.add(0, over: .milliseconds(100)) }
    #expect(meter.bytesPerSecond == 0)
  }

  @Test func aTarHeaderTakesSizesAndDatesThatOctalCannot() {
    var file = entry("big")
    file.modified = FileTime(seconds: -1, nanoseconds: 0)
    let header = TarHeader.bytes(for: file, size: 1 << 33)
    #expect(header[124..<136] == [0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0])
    #expect(header[136..<148].allSatisfy { $0 == 0xFF })
  }
}
