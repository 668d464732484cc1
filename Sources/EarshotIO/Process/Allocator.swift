internal import CLinux

package enum Allocator {
  /// For a process that passes large pieces on, each in storage of its own.
  ///
  /// By default glibc hands such storage back to the kernel as soon as it is freed, and so every
  /// page of the next piece is faulted in and cleared again.
  package static func keepFreedBuffers() {
    mallopt(M_MMAP_THRESHOLD, 2 << 20)
    mallopt(M_TRIM_THRESHOLD, 8 << 20)
  }

  /// Hands back what is free in a few seconds' time. Call it whenever there is work.
  ///
  /// By itself glibc frees only the top of each heap, so one small survivor keeps all below it.
  @Network package static func trimSoon() {
    if !trimming.isSet { trimming.set(after: .seconds(5)) { malloc_trim(0) } }
  }

  private static let trimming = Alarm()
}
