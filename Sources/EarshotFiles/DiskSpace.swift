/// The room on one file system.
package struct DiskSpace: Sendable {
  package let total: Int64
  /// To users other than root.
  package let available: Int64

  package init(total: Int64, available: Int64) {
    self.total = total
    self.available = available
  }

  /// What may be written so that 5% of the disk or 1 GiB stays free, whichever is less.
  package var spare: Int64 {
    // Some network and FUSE file systems report no size at all.
    total == 0 ? .max : available - min(total / 20, 1 << 30)
  }
}
