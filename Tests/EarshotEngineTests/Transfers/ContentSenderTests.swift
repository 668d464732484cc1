import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Foundation
import RuntimeTestSupport
import TestSupport
import Testing

@testable import EarshotEngine

/// Files that change while they are being read.
@Suite struct ContentSenderTests {
  /// Collects the one file of a folder, and calls `meddle` after each piece of its data.
  private struct Sink: ContentSink {
    struct Received {
      var data = Data()
      var digest: FileDigest?
      var isWhole: Bool { digest == .checksum(XXH3.checksum(of: Array(data))) }
      var amendments: [ContentAmendment] = []
      var pieces = 0
    }

    let features: ContentFeatures = [.amendments, .checksums]
    let received = Locked(Received())
    let meddle: @Sendable (_ piece: Int, FileHandle) throws -> Void
    let path: String
    var afterFirstPiece: @Sendable () async throws -> Void = {}

    func open(_ id: TransferID) -> ContentPosition { ContentPosition() }
    func flush() {}
    func close() {}
    func nextReply() throws -> ContentReply { throw CancellationError() }

    func write(_ piece: ContentPiece) async throws {
      try take(piece)
      if case .data = piece, received.withLock({ $0.pieces }) == 1 { try await afterFirstPiece() }
    }

    private func take(_ piece: ContentPiece) throws {
      try received.withLock { received in
        switch piece {
        case .entry(let entry): if entry.kind == .file { received.data = Data() }
        case .endOfFile(let digest): received.digest = digest
        case .amendment(let amendment): received.amendments.append(amendment)
        case .end, .hole, .list, .unchanged, .touched: break
        case .data(let bytes):
          received.data.append(contentsOf: bytes)
          received.pieces += 1
          try meddle(received.pieces, FileHandle(forUpdating: URL(filePath: path)))
        }
      }
    }
  }

  private static let size = 3 * ContentLimits.pieceBytes

  private static func version(_ number: Int) -> Data { Data(repeating: UInt8(number), count: size) }

  /// Dates are set by hand, since two writes in quick succession may leave the same one.
  private static func rewrite(_ file: FileHandle, as number: Int) throws {
    try file.write(contentsOf: version(number))
    futimens(file.fileDescriptor, Array(repeating: timespec(tv_sec: number, tv_nsec: 1), count: 2))
  }

  /// A folder of one file, listed and ready to be sent.
  private struct Tree {
    let scratch: TemporaryFolder
    let path: String
    let spool: Folder
    let content: OutgoingContent
    let checksums = ChecksumPool()
    let clock = VirtualClock()

    init() throws {
      scratch = try TemporaryFolder()
      path = try scratch.write("tree/file", "")
      try rewrite(FileHandle(forUpdating: URL(filePath: path)), as: 0)
      spool = try Folder(making: scratch["spool"])
      let tree = try SendablePath(
        FilePath(scratch["tree"]), access: .anywhere, dataFolder: spool.status().identity)
      content = try PathScan.run(
        tree, as: Source(id: .random(), path: tree.resolved), spool: spool,
        prefetchingOn: InstantThread()
      ) { false }
    }

    func send(_ other: OutgoingContent? = nil, to sink: Sink) async throws {
      let sender = ContentSender(
        other ?? content, spool: spool, upload: nil, digest: RunningDigest(), checksums: checksums,
        activity: TransferActivity(), runtime: Runtime(clock: clock))
      try await sender.send(.random(), to: sink) { _ in }
    }
  }

  private func send(meddling meddle: @escaping @Sendable (Int, FileHandle) throws -> Void)
    async throws -> Sink.Received
  {
    let tree = try Tree()
    let sink = Sink(meddle: meddle, path: tree.path)
    try await tree.clock.fastForward { try await tree.send(to: sink) }
    return withExtendedLifetime(tree) { sink.received.withLock { $0 } }
  }

  @Test(arguments: [false, true])
  func aMemberThatOvertakesAnotherGoesOnWithItsChecksum(isRewritten: Bool) async throws {
    let tree = try Tree()
    // The dates of a file that is younger than the kernel's tick vouch for nothing.
    usleep(12_000)
    var list = RecordReader<SourceEntry>(try tree.spool.file(tree.content.source.listName))
    let listed = try #require(try list.next())
    let shared = tree.checksums.checksum(for: .init(listed, of: tree.content.source))
    let fast = Sink(
      meddle: { if $0 == 2, isRewritten { try Self.rewrite($1, as: 7) } }, path: tree.path)
    let slow = Sink(
      meddle: { _, _ in }, path: tree.path, afterFirstPiece: { try await tree.send(to: fast) })
    try await tree.clock.fastForward { try await tree.send(to: slow) }
    for received in [slow, fast].map({ $0.received.withLock { $0 } }) {
      #expect(received.isWhole && received.data == Self.version(isRewritten ? 7 : 0))
      #expect((received.digest == .checksum(shared.value)) == !isRewritten)
    }
  }

  @Test func twoUploadedFilesOfOnePathShareNoChecksum() async throws {
    struct Pieces: Upload {
      var rest: ArraySlice<UploadPiece>
      mutating func next() -> UploadPiece? { rest.popFirst() }
    }
    let tree = try Tree()
    let path = RelativePath(["folder", "file"].map(FileName.init(fitting:)))
    let pieces: [UploadPiece] = [1, 2].flatMap {
      [.entry(path, .file, FileAttributes()), .bytes(ArraySlice(Self.version($0)))]
    }
    let writer = SpoolWriter(
      Pieces(rest: pieces[...]), into: tree.spool, fingerprinting: false,
      runtime: Runtime(clock: tree.clock), makeRoom: { _ in false })
    let upload = try await tree.clock.fastForward { try await writer.copyRest()[0] }
    let fast = Sink(meddle: { _, _ in }, path: tree.path)
    let slow = Sink(
      meddle: { _, _ in }, path: tree.path,
      afterFirstPiece: { try await tree.send(upload, to: fast) })
    try await tree.clock.fastForward { try await tree.send(upload, to: slow) }
    for received in [slow, fast].map({ $0.received.withLock { $0 } }) {
      #expect(received.isWhole && received.data == Self.version(2))
    }
  }

  @Test func aFileThatIsRewrittenOnceIsSentAgain() async throws {
    let received = try await send { if $0 == 1 { try Self.rewrite($1, as: 7) } }
    #expect(received.isWhole && received.data == Self.version(7))
    #expect(received.amendments == [.discarded])
  }

  @Test func aFileThatKeepsChangingIsLeftOut() async throws {
    let received = try await send { try Self.rewrite($1, as: $0) }
    #expect(!received.isWhole)
    #expect(received.amendments.last == .skipped(.init(path: "file", reason: "changing")))
  }

  @Test func aFileThatIsCutShortIsSentAsItIsThen() async throws {
    let received = try await send { if $0 == 1 { try $1.truncate(atOffset: 5) } }
    #expect(received.isWhole && received.data == Data(count: 5))
  }

  @Test(arguments: ["append", "chmod", "touch"])
  func contentThatStaysTheSameIsSentOnce(change: String) async throws {
    let received = try await send { piece, file in
      switch change {
      case "chmod": fchmod(file.fileDescriptor, 0o600 + mode_t(piece))
      case "touch": futimens(file.fileDescriptor, nil)
      default:
        try file.seekToEnd()
        try file.write(contentsOf: Data("a line\n".utf8))
      }
    }
    #expect(received.isWhole && received.data == Self.version(0) && received.amendments.isEmpty)
  }

  @Test func aFileThatIsSlowlyOverwrittenIsNotTakenForALog() async throws {
    let received = try await send { piece, file in
      if piece == 1 { try file.truncate(atOffset: 5) }
      try file.seekToEnd()
      try file.write(contentsOf: Data("more".utf8))
    }
    #expect(received.amendments.last == .skipped(.init(path: "file", reason: "changing")))
  }
}
