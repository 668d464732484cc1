import Foundation
import TestSupport
import Testing

/// A gateway in which one chosen disk operation fails. The library in Tests/DiskFaults is preloaded
/// to do that, so the product needs no test hook.
struct DiskFaultInjector {
  enum Action: String {
    /// `kill -9`, just before the step.
    case kill
    /// The data disk is full from that commit on.
    case fill
  }

  let gateway: TestGateway
  private let control: String

  /// `lacking` is what its system cannot do, as disk_faults.c lists it.
  init(in name: String, lacking: [String] = []) async throws {
    try await self.init(unstarted: name, lacking: lacking)
    try await gateway.start()
  }

  init(unstarted name: String, lacking: [String], environment: [String: String?] = [:]) async throws
  {
    let host = try await TestHost.start()
    let library = host.folder["disk_faults.so"]
    try await host.run(
      ["clang", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library]
        + ["\(Programs.checkout)/Tests/DiskFaults/disk_faults.c"])
    control = try host.folder.write("disk-fault", "")
    gateway = try TestGateway(
      name, on: host,
      environment: [
        "LD_PRELOAD": library, "DISK_FAULT": control, "DISK_LACKS": lacking.joined(separator: ","),
      ].merging(environment) { $1 })
  }

  /// Steps are counted from the first one that has the name `first`.
  func set(to action: Action, atStep step: Int, from first: String = "any") async throws {
    // This write is a barrier: earlier queued writes finish before it, and so are not counted.
    try await gateway.patch("/self", ["browsing": true])
    _ = try replaceCommand(with: "\(action) \(step) \(first)")
  }

  /// Until `clear`, each sync of a received file fails, and damages that file.
  func spoilSyncs() throws { _ = try replaceCommand(with: "spoil") }

  /// Disarms the fault, and returns the name of the step at which it fired, if it has.
  @discardableResult
  func clear() throws -> String? {
    let words = try replaceCommand(with: "").split(separator: " ")
    return words.count == 3 && words[1] == "0" ? String(words[2]) : nil
  }

  private func replaceCommand(with order: String) throws -> String {
    let file = try FileHandle(forUpdating: URL(filePath: control))
    flock(file.fileDescriptor, LOCK_EX)
    // Closing would not do: a process that another test is starting may share the descriptor.
    defer { flock(file.fileDescriptor, LOCK_UN) }
    let former = try file.readToEnd() ?? Data()
    try file.truncate(atOffset: 0)
    try file.write(contentsOf: Data(order.utf8))
    return String(decoding: former, as: UTF8.self)
  }
}
