import Foundation
import TestSupport
import Testing

/// The memory, threads, descriptors and files that one process holds while it is idle.
struct ResourceUsage: CustomStringConvertible {
  /// Growth that is no leak: 16 MiB of the latest events, SQLite's two caches, and fragmentation.
  /// ThreadSanitizer's own memory has no such bound.
  private static let allowedMemoryGrowth = Programs.sanitizerOptions == nil ? 24 << 20 : Int.max
  /// What Swift's runtime makes when it first needs it, and then keeps.
  private static let runtimeDescriptors = ["eventfd", "eventpoll", "timerfd", "timerfd", "timerfd"]
  /// What a member holds while it forwards one link. Bob and Carol take turns at that.
  private static let tunnelDescriptors = ["socket", "socket"]
  /// The four spare pipes that a member keeps once it has forwarded.
  private static let sparePipes = Array(repeating: "pipe", count: 8)
  private static let runtimeThreads = Array(
    repeating: "pool", count: ProcessInfo.processInfo.activeProcessorCount + 2)

  /// Resident, and not backed by a file.
  private let memory: Int
  private let threads: [String]
  /// A file's name, or a kind such as `socket`.
  private var descriptors: [String]
  private let children: Int
  /// Its staging folders and spool files.
  private let files: [String]

  private init(of process: TestProcess, files: [String] = []) throws {
    /// An entry that has gone since the listing cannot be read, and does not count.
    func each(in folder: String, _ read: (String) throws -> String) throws -> [String] {
      let path = "/proc/\(process.id)/\(folder)"
      return try FileManager.default.contentsOfDirectory(atPath: path)
        .compactMap { try? read("\(path)/\($0)") }
    }
    memory = try process.statusValue("RssAnon") << 10
    threads = try each(in: "task") { try String(contentsOfFile: $0 + "/comm", encoding: .utf8) }
      .map { $0.contains(/qos|Dispatch/) ? "pool" : String($0.dropLast()) }
    descriptors = try each(in: "fd", FileManager.default.destinationOfSymbolicLink)
      .map { $0.replacing(/^.*\/|anon_inode|[:\[\]\d]/, with: "") }
    children = process.children.count
    self.files = files
  }

  /// Of each process, by its name.
  static func all(in cluster: Cluster) async throws -> [String: ResourceUsage] {
    let forwarders = try await cluster[.alice].get("/peers/\(cluster[.erin].id)").via.array
    var all = [Fault.relay: try ResourceUsage(of: cluster.relay.process)]
    for gateway in cluster.gateways {
      gateway.client.disconnect()
      all[gateway.name] = try ResourceUsage(of: gateway.process, files: workingFiles(of: gateway))
      if forwarders.contains(gateway.id.asJSON) {
        all[gateway.name]?.descriptors.removeOnce(each: tunnelDescriptors)
      }
    }
    return all
  }

  /// Measures once usage has stopped shrinking, since a transfer releases its resources a moment
  /// after it ends.
  static func steady(in cluster: Cluster) async throws -> [String: ResourceUsage] {
    try await eventually("the gateways come to rest") {
      let earlier = try await all(in: cluster)
      try await Task.sleep(for: .milliseconds(500))
      let now = try await all(in: cluster)
      return leaks(in: earlier, since: now).isEmpty ? now : nil
    }
  }

  /// Measures once usage is back at `start`, allowing time for connections stranded by a fault to
  /// time out.
  static func all(in cluster: Cluster, returningTo start: [String: ResourceUsage]) async throws
    -> [String: ResourceUsage]
  {
    let deadline = ContinuousClock.now + .seconds(90)
    return try await eventually("every process is measured", within: .seconds(100)) {
      let now = try await all(in: cluster)
      return leaks(in: now, since: start).isEmpty || .now > deadline ? now : nil
    }
  }

  /// What failed transfers keep for a retry goes with their sessions. Any other file is a leak.
  static func filesLeftAfterErasing(in cluster: Cluster) async throws -> [String] {
    for caller in cluster.callers {
      for session in try await caller.list("/sessions") {
        try await caller.delete("/sessions/\(session.id)")
      }
    }
    return try cluster.gateways.flatMap { gateway in
      try workingFiles(of: gateway).map { "\(gateway.name) has kept a file: \($0)" }
    }
  }

  private static func workingFiles(of gateway: TestGateway) throws -> [String] {
    try gateway.names(in: "downloads").filter {
      $0.hasPrefix(".earshot-") && $0 != ".earshot-versions"
    } + gateway.names(in: "data/spool")
  }

  static func leaks(in end: [String: ResourceUsage], since start: [String: ResourceUsage])
    -> [String]
  {
    start.flatMap { name, start in
      (end[name]?.growth(since: start) ?? []).map { "\(name) has kept \($0)" }
    }
  }

  var description: String {
    "\(memory >> 20) MiB, \(threads.count) threads, \(descriptors.count) descriptors, "
      + "\(files.count) staging or spool files"
  }

  private func growth(since start: ResourceUsage) -> [String] {
    func extra(_ kinds: [String], beyond allowed: [String]) -> [String] {
      var kinds = kinds
      kinds.removeOnce(each: allowed)
      return kinds
    }
    let memory = memory - start.memory
    return extra(threads, beyond: start.threads + Self.runtimeThreads).map { "a thread: \($0)" }
      + extra(descriptors, beyond: start.descriptors + Self.runtimeDescriptors + Self.sparePipes)
      .map { "a descriptor: \($0)" }
      + (children > start.children ? ["a child process"] : [])
      + (memory > Self.allowedMemoryGrowth ? ["\(memory >> 20) MiB of memory"] : [])
  }
}

extension [String] {
  fileprivate mutating func removeOnce(each kinds: [String]) {
    for kind in kinds {
      if let index = firstIndex(of: kind) { remove(at: index) }
    }
  }
}
