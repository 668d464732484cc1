import EarshotRuntime
import FoundationEssentials
import TestSupport
import Testing

/// This process's descriptors, threads and children. Only an exit test has its process to itself.
package struct ProcessResources: Equatable {
  private var descriptors: [String]
  /// By name, without Dispatch's, which come and go by themselves and are named after its queues.
  private var threads: Set<String> = []
  package private(set) var children: [Substring] = []

  package init() throws {
    let files = FileManager.default
    descriptors = try files.contentsOfDirectory(atPath: "/proc/self/fd")
      .compactMap { try? files.destinationOfSymbolicLink(atPath: "/proc/self/fd/\($0)") }.sorted()
    // Dispatch opens one for each clock on first use, and keeps it. Earshot opens none.
    descriptors.removeAll { $0 == "anon_inode:[timerfd]" }
    for thread in try files.contentsOfDirectory(atPath: "/proc/self/task") {
      // A thread may end between the listing and the reading.
      func text(_ name: String) -> String? {
        try? String(contentsOfFile: "/proc/self/task/\(thread)/\(name)", encoding: .utf8)
      }
      if let name = text("comm"), !name.contains("qos"), !name.contains("ispatch") {
        threads.insert(name)
      }
      children += text("children")?.split(separator: " ") ?? []
    }
  }

  /// What the process holds before it runs anything. The event loop, the spare thread and Dispatch's
  /// manager last as long as the process, so this starts them first.
  package static func baseline() async throws -> Self {
    try await Runtime.shared.spawnThrowing { try await Task.sleep(for: .milliseconds(1)) }.value
    // A thread has its creator's name until it first runs, which on a busy machine may be late.
    return try await eventually("the spare thread has its name") { () -> Self? in
      let now = try Self()
      return now.threads.contains("spare\n") ? now : nil
    }
  }

  /// Fails the test unless the process holds just this again. A thread is still listed for a moment
  /// after its last work, so it waits.
  package func expectNoLeak(at caller: SourceLocation = #_sourceLocation) async {
    var latest = self
    do {
      try await eventually("all is released") { () -> Bool in
        latest = try Self()
        return latest == self
      }
    } catch {
      Issue.record("It began with \(self), and ends with \(latest)", sourceLocation: caller)
    }
  }
}
