import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotModels
import EarshotProtocol

/// A transfer's offer, and the entries that follow it on its link.
enum Manifests {
  static func probes() throws -> [Probe] {
    var skipped = SkippedList()
    skipped.add(path("a/link"), because: .symlink)
    let file = TransferSummary(name: FileName(fitting: "a.txt"), kind: .file, size: nil, files: 1)
    let folder = TransferSummary(
      name: FileName(fitting: "photos"), kind: .folder, size: 5, files: 2, skipped: skipped)
    func offer(_ summary: TransferSummary) -> TransferOffer {
      TransferOffer(id: Sample.id(), session: Sample.id(), summary: summary, pause: .init())
    }
    var position = ContentPosition()
    position.finishEntry(.file)
    position.advance(by: 9)
    let data = Step(kind: ContentData.type, body: "hello".bytes)
    let (digest, end) = (Step(ContentDigest(Sample.digest)), Step(ContentEnd()))
    let link = entry("a/link", .symlink(SymlinkTarget("../empty".bytes)!))
    let checksum = Checksum(high: 1, low: 2)
    let list = EntryList(
      ["a/b/c", "a/b/d", "a/b", "e", ""].map {
        .init(path: path($0), isFolder: $0.count != 5, version: VersionTag(rawValue: 7))
      })
    let deliveries = [
      [Step(offer(file)), Step(entry("", .file)), data, data, digest, end],
      [
        Step(offer(folder)), Step(entry("a/b.jpg", .file)), data, digest, Step(link),
        Step(entry("a", .folder)),
        Step(entry("empty", .file)), digest, Step(entry("", .folder)), end,
      ],
    ]
    return [
      Probe(offer(file), offer(folder)) {
        try check($0.summary.skipped.byteCount <= 64 << 10, "a list of skipped entries is bounded")
      },
      Probe(ContentRequest(id: Sample.id())), Probe(position),
      Probe(entry("a/b.jpg", .file), entry(String(repeating: "é/", count: 40) + "z", .folder), link)
      {
        try checkArchiving($0)
      },
      Probe(list) { for item in $0.items { try Paths.checkStaysInside(item.path) } },
      Probe(ContentVerdicts([.unchanged, .wanted, .wantedUnless(size: 5, checksum: checksum)])),
      Probe(UnchangedEntries(entries: 3, files: 2, bytes: 9)), Probe(ContentHole(length: 4096)),
      Probe(checksum), Probe(ContentTouch(entry("a/b.jpg", .file))),
      Probe(seeds: deliveries.map(\.bytes)) { try deliver(Step.all(in: $0)) },
    ]
  }

  private static func path(_ text: String) -> RelativePath {
    RelativePath(text.split(separator: "/").map { FileName(fitting: String($0)) })
  }

  private static func entry(_ name: String, _ kind: EntryKind) -> ContentEntry {
    ContentEntry(
      path: path(name), kind: kind, permissions: 0o755,
      modified: FileTime(seconds: 1_000_000_000, nanoseconds: 5))
  }

  private static func checkArchiving(_ entry: ContentEntry) throws {
    try Paths.checkStaysInside(entry.path)
    try check(entry.permissions <= 0o777, "setuid is never kept")
    let header = TarHeader.bytes(for: entry, size: entry.modified?.seconds ?? 0)
    try check(header.count.isMultiple(of: TarHeader.blockSize), "a tar header fills its blocks")
  }

  /// Tells whether the steps are an offer and all of its content.
  private static func deliver(_ steps: [Step]) throws -> Bool {
    guard let offered = try TransferOffer.checked(steps.first?.body ?? [])?.summary else {
      return false
    }
    var tally = ContentValidator(of: offered, resumingAt: ContentPosition())
    var (bytes, files) = (Int64(0), 0)
    for step in steps.dropFirst() {
      guard try unlessRefused({ try count(step.frame, in: &tally) }) != nil else { return false }
      if step.kind == ContentData.type { bytes += Int64(step.body.count) }
      if step.kind == ContentDigest.type { files += 1 }
      try check(bytes <= offered.size ?? .max && files <= offered.files, "no more than offered")
      let stored = try ContentPosition.checked(tally.position.encoded)
      try check(stored == tally.position, "a transfer can resume from wherever it has come")
      if step.kind == ContentEnd.type {
        try check(bytes == offered.size ?? bytes && files == offered.files, "no less than offered")
        return true
      }
    }
    return false
  }

  private static func count(_ frame: RawFrame, in tally: inout ContentValidator) throws {
    if let entry = try frame.decoded(as: ContentEntry.self) { try tally.begin(entry) }
    if frame.type == ContentData.type { try tally.add(bytes: frame.body.count) }
    if try frame.decoded(as: ContentDigest.self) != nil { try tally.endFile() }
    if frame.type == ContentEnd.type { try tally.checkWhole() }
  }
}
