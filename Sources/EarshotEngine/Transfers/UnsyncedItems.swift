import EarshotIO

/// The files and folders that have changed since the last sync, all on one file system.
struct UnsyncedItems: Sendable {
  /// A sync of the whole file system waits for other programs' writes too, so it pays only for many.
  private static let mostSyncedSingly = 16

  private var items: [any DiskItem] = []
  private var isMany = false

  mutating func add(_ item: any DiskItem) {
    guard !isMany, !items.contains(where: { $0 === item }) else { return }
    isMany = items.count == Self.mostSyncedSingly
    if isMany { items.removeLast(items.count - 1) } else { items.append(item) }
  }

  func sync() throws(SystemError) {
    for item in items {
      if isMany { try item.syncFileSystem() } else { try item.sync() }
    }
  }
}
