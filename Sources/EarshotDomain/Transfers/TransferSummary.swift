import EarshotFiles
import EarshotModels

/// What a transfer holds, as far as people are shown it.
package struct TransferSummary: Equatable, Sendable {
  /// What 0.2.0 did not know of, and is therefore stored and sent apart from the rest.
  package struct Details: Equatable, Sendable {
    /// About how much of `size` is holes, which need no room.
    package var holeBytes: Int64 = 0
    /// Nil unless the transfer is an update.
    package var update: UpdateReport?
    /// Only at the sender: the symlinks that go with it. Nil once they are left out.
    package var symlinks: SkippedList? = SkippedList()
    /// Only at the sender: how many folders it has listed within it.
    package var folders = 0

    package init() {}
  }

  package var name: FileName
  package var kind: Transfer.Kind
  /// Nil while a chunked upload still arrives.
  package var size: Int64?
  package var files: Int
  package var skipped: SkippedList
  package var details = Details()

  package init(
    name: FileName, kind: Transfer.Kind, size: Int64?, files: Int, skipped: SkippedList = .init()
  ) {
    self.name = name
    self.kind = kind
    self.size = size
    self.files = files
    self.skipped = skipped
  }

  package var isUpdate: Bool { details.update != nil }
  package var hasSymlinks: Bool { details.symlinks?.items.isEmpty == false }
  /// About how much room it takes on a disk.
  package var diskBytes: Int64 { max((size ?? 0) - details.holeBytes, 0) }

  /// Why a gateway with those features cannot take it, if it cannot.
  package func refusal(by features: ContentFeatures) -> Failure? {
    guard !features.contains(.updates) else { return nil }
    if isUpdate { return .tooOldToUpdate }
    return files + details.folders > 1_000_000
      ? .tooOld(for: "folders of over a million entries") : nil
  }

  /// For a receiver that takes none.
  package mutating func leaveOutSymlinks() {
    guard hasSymlinks, let symlinks = details.symlinks.take() else { return }
    for item in symlinks.items { skipped.add(item) }
  }
}

extension Failure {
  package static let tooOldToUpdate = tooOld(for: "updates")
}
