import EarshotModels

/// The entries of a folder that were left out, truncated at `byteLimit`.
package struct SkippedList: Equatable, Sendable {
  package enum Reason: String, Sendable {
    case symlink, special, unreadable
    case tooDeep = "too_deep"
    case dataFolder = "data_folder"
    // These are found out while the content flows.
    case vanished, changing, unwritable
    case tooLarge = "too_large"
    // These two come of LocalSend, where each file is accepted and sent by itself.
    case declined, interrupted
  }

  private static let byteLimit = 64 * 1024
  private static let bytesPerItem = 48
  private static let more = Transfer.Skipped(path: ".", reason: "more")

  private var named: [Transfer.Skipped] = []
  private var isCut = false
  /// About what the list takes in memory.
  package private(set) var byteCount = 0

  package init(_ items: [Transfer.Skipped] = []) { for item in items { add(item) } }

  package var items: [Transfer.Skipped] { isCut ? named + [Self.more] : named }

  /// Symlinks and special files get only part of `byteLimit`, to leave room for unreadable files.
  package mutating func add(_ path: RelativePath, because reason: Reason) {
    let isRoutine = reason == .symlink || reason == .special
    add(
      Transfer.Skipped(path, because: reason),
      within: isRoutine ? Self.byteLimit / 4 * 3 : Self.byteLimit)
  }

  package mutating func add(_ item: Transfer.Skipped) { add(item, within: Self.byteLimit) }

  private mutating func add(_ item: Transfer.Skipped, within limit: Int) {
    let cost = Self.bytesPerItem + item.path.utf8.count + item.reason.utf8.count
    if item != Self.more, byteCount + cost <= limit {
      named.append(item)
      byteCount += cost
    } else {
      isCut = true
    }
  }
}

extension Transfer.Skipped {
  package init(_ path: RelativePath, because reason: SkippedList.Reason) {
    self.init(path: path.text, reason: reason.rawValue)
  }
}
