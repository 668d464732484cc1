import EarshotSystem

/// Has a second thread `stat` files of one folder, which is half of the work of going through them.
///
/// That thread starts at the last name and the caller at the first, until they meet. So neither waits
/// for the other, and a helper that is busy or has no core of its own never holds the caller up.
package final class StatusPrefetch: Sendable {
  private struct State {
    /// The first index that the caller has not come to.
    var next = 0
    /// From the last name backwards.
    var fetched: [FileStatus?] = []
  }

  /// With fewer, the caller would be through before the helper has woken.
  private static let fewestNames = 16

  private let names: [FileName]
  private let folder: Folder
  private let state = Locked(State())

  /// Nil if there are too few names to gain anything.
  package init?(of names: [FileName], in folder: Folder, on helper: any WorkQueue) {
    guard names.count >= Self.fewestNames else { return nil }
    self.names = names
    self.folder = folder
    // Weak, or a helper that falls behind would keep one folder after another open.
    helper.post { [weak self] in self?.fetch() }
  }

  /// The status of the regular file at that index of the names. Ask in their order.
  ///
  /// Nil leaves the `stat` to the caller: the helper has not come to it, has met an error, or has found
  /// something else, such as a folder, which is to be judged as it is when it is entered.
  package func take(_ index: Int) -> FileStatus? {
    state.withLock { state in
      state.next = index + 1
      let fromEnd = names.count - 1 - index
      return fromEnd < state.fetched.count ? state.fetched[fromEnd] : nil
    }
  }

  private func fetch() {
    for index in names.indices.reversed() {
      guard state.withLock({ $0.next <= index }) else { return }
      let status = try? folder.status(of: names[index])
      state.withLock { $0.fetched.append(status?.kind == .file ? status : nil) }
    }
  }
}
