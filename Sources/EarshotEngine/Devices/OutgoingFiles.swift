import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Glibc

/// The content of a transfer to a device, to be read at the device's pace and as often as needed.
///
/// An upload's copy stays in the spool while this lives, even after the transfer has settled.
package final class OutgoingFiles: Sendable {
  package let id: TransferID
  fileprivate let content: OutgoingContent
  fileprivate let spool: Spool
  private let progress: Locked<Int64>

  init(id: TransferID, content: OutgoingContent, spool: Spool, progress: Locked<Int64>) {
    self.id = id
    self.content = content
    self.spool = spool
    self.progress = progress
  }

  deinit { Network.post { [spool, content] in spool.release(content.source) } }

  package var summary: TransferSummary { content.summary }

  /// Shows how many bytes the device has.
  package func setProgress(_ bytes: Int64) { progress.withLock { $0 = bytes } }
}

/// Opens the entries of `OutgoingFiles` in order. It blocks, so it belongs on a worker.
package struct OutgoingReader {
  package enum Item: Sendable {
    case folder(ContentEntry)
    case file(OutgoingFile)
    /// A file of a folder has gone or become unreadable since the folder was listed.
    case skipped(RelativePath, SkippedList.Reason)
  }

  private let content: OutgoingContent
  private var reader: SourceReader

  package init(_ files: OutgoingFiles) throws(Failure) {
    content = files.content
    do {
      reader = try SourceReader(content, spool: files.spool.folder, skipping: 0)
    } catch {
      throw .sending(files.summary.name.text, error)
    }
  }

  package mutating func next() throws(Failure) -> Item? {
    do {
      guard let listed = try reader.next() else { return nil }
      guard listed.entry.kind != .folder else { return .folder(listed.entry) }
      guard listed.entry.kind == .file else { return .skipped(listed.entry.path, .symlink) }
      do {
        return .file(try open(listed))
      } catch let error as SystemError {
        guard content.summary.kind == .folder, !error.isInterruption else { throw error }
        // This throws if the whole folder has gone, for which no single file is to blame.
        _ = try reader.reopenTop()
        return .skipped(listed.entry.path, error.isMissingFile ? .vanished : .unreadable)
      }
    } catch {
      throw .sending(content.summary.name.text, error)
    }
  }

  private mutating func open(_ listed: SourceEntry) throws -> OutgoingFile {
    let file = try reader.open(listed)
    let path = RelativePath([content.summary.name] + listed.entry.path.names)
    guard content.source.path != nil else {
      return OutgoingFile(path: path, listed: listed, file: file)
    }
    let status = try file.status()
    guard status.kind == .file else { throw SystemError("open a file", code: ENOENT) }
    return OutgoingFile(path: path, listed: SourceEntry(status, at: listed.entry.path), file: file)
  }
}

/// One version of one file. Its methods block.
package struct OutgoingFile: Sendable {
  /// It starts with the transfer's name.
  package let path: RelativePath
  fileprivate let listed: SourceEntry
  fileprivate let file: File

  package var entry: ContentEntry { listed.entry }
  package var size: Int64 { listed.size }

  /// Differs for each version of a file that is sent from where it lies.
  package var version: String {
    "\(size)" + (listed.changed.map { "-\($0.seconds).\($0.nanoseconds)" } ?? "")
  }

  /// Returns `count` bytes, or as many as the file has left. It throws if the file has changed since
  /// it was opened, so that no mixture of two versions passes for the file.
  package func read(upTo count: Int, at offset: Int64) throws(Failure) -> [UInt8] {
    do {
      let wanted = Int(min(Int64(count), size - offset))
      let bytes = try file.read(upTo: wanted, at: listed.start + offset)
      guard bytes.count == wanted, try listed.changed == nil || listed.matches(file.status()) else {
        throw Failure.sourceChanged(path.text)
      }
      return bytes
    } catch {
      throw .sending(path.text, error)
    }
  }
}
