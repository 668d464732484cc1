import EarshotDomain
import EarshotFiles
import EarshotRuntime
import FoundationEssentials

/// Judges whether what was read of a file is one version of it, though other programs may write to
/// the file at any time.
struct FileVersionCheck {
  /// A file that has not changed for this long is taken not to be in the middle of a rewrite.
  private static let quietTime = Duration.milliseconds(100)

  /// As it was before the reading. It has a version only if any later change would give it another.
  private(set) var opened: SourceEntry
  private let file: File
  private let past: Past
  /// Whether any change after `opened` would show in the file's dates.
  private let trustsDates: Bool
  /// Part of it was read over an earlier link, and so before `opened`.
  private let isResumed: Bool

  /// What is known of a file from before this reading.
  struct Past {
    /// As it was at the request.
    let listed: SourceEntry
    /// A file that only grows has never been larger than it is now.
    var largestSize: Int64
    /// Of the reading before.
    var checksum: Checksum?

    init(_ listed: SourceEntry) { (self.listed, largestSize) = (listed, listed.size) }
  }

  /// Make it just before the reading.
  init(_ file: File, status: FileStatus, past: Past, isResumed: Bool) {
    (self.file, self.past, self.isResumed) = (file, past, isResumed)
    opened = SourceEntry(status, at: past.listed.entry.path)
    // Two changes within one tick leave the same date.
    let isPastTick = !status.hasChanged(
      within: status.hasCoarseDates ? .seconds(2) : .milliseconds(10))
    trustsDates = isPastTick && !(isResumed && status.hasCoarseDates)
    if !isPastTick { opened.entry.version = nil }
  }

  /// `checksum` is of the `opened.size` bytes that were read. They are read again only if the file's
  /// dates leave a doubt.
  func confirms(_ checksum: Checksum, buffer: RawBuffer, runtime: Runtime) async throws -> Bool {
    let afterReading = try file.status()
    if past.listed.matches(afterReading) {
      if trustsDates { return true }
    } else if afterReading.hasChanged(within: Self.quietTime) {
      guard await runtime.sleep(for: Self.quietTime) else { throw CancellationError() }
    }
    if trustsDates, !isResumed, opened.matches(try file.status()) { return true }

    guard try XXH3.checksum(of: file, count: opened.size, through: buffer) == checksum else {
      return false
    }
    let latest = try file.status()
    guard latest.size == opened.size else {
      // It was appended to, unless a rewrite has emptied it and is still under way.
      return opened.size >= max(1, past.largestSize) && latest.size > opened.size
    }
    // Bytes that have stayed the same through two rounds have only been touched.
    return latest.modified == afterReading.modified || checksum == past.checksum
  }
}

extension FileStatus {
  /// The kernel's tick is 10 ms at most, and a disk that rounds to that may round to 2 s, as FAT does.
  var hasCoarseDates: Bool { changed.nanoseconds % 10_000_000 == 0 }

  /// By the system's calendar, which is what stamps files.
  fileprivate func hasChanged(within time: Duration) -> Bool {
    let stamp = Double(changed.seconds) + Double(changed.nanoseconds) / 1e9
    return abs(Date.now.timeIntervalSince1970 - stamp) < time / .seconds(1)
  }
}
