import Foundation
import TestSupport
import Testing

/// A real ext4 on a loop device, whose power can be cut: it then forgets whatever was not synced.
struct ForgetfulDisk: Sendable {
  /// A user namespace may not mount ext4, and a container often has no loop devices.
  static let isAvailable =
    Programs.isRoot && access("/dev/loop-control", W_OK) == 0 && Programs.find("mkfs.ext4") != nil

  /// `EXT4_IOC_SHUTDOWN`, and its flag by which not even the journal is written any more.
  private static let shutdown: UInt = 0x8004_587D
  private static let withoutFlushing: UInt32 = 2

  private let host: TestHost
  private let path: String
  /// `commit` keeps the journal from saving by itself, every five seconds, what a gateway has not synced.
  private var mount: String { "mount -o loop,commit=3600 \(path).image \(path)" }

  init(at path: String, on host: TestHost) async throws {
    (self.host, self.path) = (host, path)
    try await host.shell(
      "mkfs.ext4 -q \(path).image 4G; mkdir \(path); \(mount); rmdir \(path)/lost+found; sync -f \(path)"
    )
  }

  /// Call it once nothing has a file open there. It returns with the disk mounted again.
  func cutPower() async throws {
    let folder = host.pathFromOutside(path)
    let witness = folder + "/.unsynced"
    // Foundation would sync it, and with it all else on that disk.
    try await host.shell("echo text > \(path)/.unsynced")
    let descriptor = open(folder, O_RDONLY | O_CLOEXEC)
    var flag = Self.withoutFlushing
    let result = ioctl(descriptor, Self.shutdown, &flag)
    close(descriptor)
    guard result == 0 else { throw TestFailure("\(path) cannot be shut down.") }
    try await eventually("\(path) is free") {
      try await host.attempt(["umount", path]).status == 0
    }
    try await host.shell(mount)
    guard FileManager.default.contents(atPath: witness)?.isEmpty != false else {
      throw TestFailure("\(path) has kept a file that was never synced.")
    }
  }

  func sync() async throws { try await host.run(["sync", "-f", path]) }
}
