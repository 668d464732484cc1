import Foundation
import TestSupport
import Testing

/// A gateway in which one chosen step on the disk goes wrong. Tests/Tripwire does that from inside
/// the process, so the program itself needs no hook.
struct Tripwire {
  enum Action: String {
    /// `kill -9`, just before the step.
    case kill
    /// The data disk is full from that commit on.
    case fill
  }

  let gateway: TestGateway
  private let control: String

  /// `lacking` is what its disks cannot do: `noreplace`, `links` or `colons`.
  init(in name: String, lacking: [String] = []) async throws {
    let host = try await TestHost.start()
    let library = host.folder["tripwire.so"]
    try await host.run(
      ["clang", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library]
        + ["\(Programs.checkout)/Tests/Tripwire/tripwire.c"])
    control = try host.folder.write("tripwire", "")
    gateway = try await TestGateway.start(
      name, on: host,
      environment: [
        "LD_PRELOAD": library, "TRIPWIRE": control, "TRIPWIRE_DISK": lacking.joined(separator: ","),
      ])
  }

  /// Steps are counted from the first one that has the name `first`.
  func set(to action: Action, atStep step: Int, from first: String = "any") async throws {
    // A write of its own comes after those that earlier work has queued, which are not to count.
    try await gateway.patch("/self", ["browsing": true])
    _ = try replaceOrder(with: "\(action) \(step) \(first)")
  }

  /// Returns the name of the step that tripped it, if one has.
  func clear() throws -> String? {
    let words = try replaceOrder(with: "").split(separator: " ")
    return words.count == 3 && words[1] == "0" ? String(words[2]) : nil
  }

  private func replaceOrder(with order: String) throws -> String {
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
