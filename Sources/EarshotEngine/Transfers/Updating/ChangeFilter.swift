import EarshotDomain
import EarshotFiles
import EarshotSystem

/// At the sender of an update: decides which entries need not go, and tells the receiver of them.
struct ChangeFilter {
  private let isInPlace: Bool
  private let buffer: RawBuffer
  /// Those that have been passed over, and not yet told of.
  private var run = UnchangedEntries()

  /// `isInPlace`: the files are read from where they lie, and so may have changed since they were listed.
  init(isInPlace: Bool, buffer: RawBuffer) {
    self.isInPlace = isInPlace
    self.buffer = buffer
  }

  /// Passes over the entry if the receiver has its content, and returns whether it has.
  mutating func passOver(
    _ listed: SourceEntry, _ verdict: Verdict, from reader: inout SourceReader,
    to sink: inout some ContentSink
  ) async throws -> Bool {
    switch verdict {
    case .unchanged:
      count(listed)
      return true
    case .wantedUnless(listed.size, let checksum) where listed.entry.kind == .file:
      guard let entry = try entry(of: listed, ifItHas: checksum, from: &reader) else {
        return false
      }
      try await sink.write(.touched(entry))
      count(listed)
      // Reading takes time, in which the receiver should see progress.
      if listed.size >= ContentLimits.checkpointBytes {
        try await tellUnchanged(to: &sink)
        try await sink.flush()
      }
      return true
    case .wanted, .wantedUnless:
      return false
    }
  }

  /// Call it before the next entry is sent, and at the end of a list.
  mutating func tellUnchanged(to sink: inout some ContentSink) async throws {
    guard run.entries > 0 else { return }
    try await sink.write(.unchanged(run))
    run = UnchangedEntries()
  }

  private mutating func count(_ listed: SourceEntry) {
    run.add(
      UnchangedEntries(entries: 1, files: listed.entry.kind == .file ? 1 : 0, bytes: listed.size))
  }

  /// The file's entry as it is now. Nil also if it cannot be read, which sending it will then report.
  private func entry(
    of listed: SourceEntry, ifItHas checksum: Checksum, from reader: inout SourceReader
  ) throws -> ContentEntry? {
    do {
      let file = try reader.open(listed)
      let before = try file.status()
      let check = FileVersionCheck(file, status: before, past: .init(listed), isResumed: false)
      guard !isInPlace || before.size == listed.size,
        try XXH3.checksum(of: file, from: listed.start, count: listed.size, through: buffer)
          == checksum
      else { return nil }
      guard isInPlace else { return listed.entry }
      return try check.opened.matches(file.status()) ? check.opened.entry : nil
    } catch let error as SystemError where !error.isInterruption {
      return nil
    }
  }
}

extension SourceEntry {
  var listItem: EntryList.Item {
    EntryList.Item(path: entry.path, isFolder: entry.kind == .folder, version: entry.version)
  }
}
