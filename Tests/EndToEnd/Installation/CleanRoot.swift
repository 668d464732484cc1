import Foundation
import TestSupport
import Testing

/// A copy of the minimal Debian that `Scripts/setup` makes for the longer suite, on a host of its own.
///
/// It has no Swift and none of Earshot's libraries, but its apt can install those without a network.
struct CleanRoot {
  /// Debian 12 and 13.
  static let releases = ["bookworm", "trixie"]

  static func original(_ release: String) -> String {
    Programs.python.replacing("/python/bin/python", with: "/clean-\(release)")
  }

  let host: TestHost
  let path: String

  init(_ release: String = "bookworm") async throws {
    host = try await TestHost.start()
    path = host.folder["root"]
    try await host.run(["cp", "-a", Self.original(release), path], within: .seconds(300))
  }

  /// What goes before a command to run it in there as process 1, with no environment but that given.
  func commandPrefix(user: String = "0:0", environment: [String] = []) -> [String] {
    ["unshare", "--pid", "--kill-child", "--mount-proc=\(path)/proc", "chroot"]
      + ["--userspec=\(user)", path, "env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"]
      + environment
  }

  /// Runs a script in there as root.
  func shell(_ script: String) async throws {
    try await host.run(commandPrefix() + ["sh", "-ec", script], within: .seconds(600))
  }

  /// Boots it, and installs the package for a user who runs the gateway under systemd.
  func bootAndInstall(_ deb: String) async throws -> (asRoot: [String], asAda: [String]) {
    let asRoot = try await boot()
    try await host.run(["cp", deb, path + "/srv/earshot.deb"])
    try await host.run(
      asRoot
        + TestHost.bash(
          """
          apt-get install -y /srv/earshot.deb
          useradd --create-home --uid 1000 ada
          loginctl enable-linger ada
          systemctl start user@1000
          """), within: .seconds(600))
    let asAda =
      asRoot + ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "--reset-env"]
      + ["env", "XDG_RUNTIME_DIR=/run/user/1000"]
    try await host.run(
      asAda
        + TestHost.bash(
          """
          echo 'EARSHOT_DOWNLOADS=~/Inbox' | install -D /dev/stdin ~/.config/earshot/gateway.env
          systemctl --user enable --now earshot
          """))
    return (asRoot, asAda)
  }

  /// Starts systemd in there, and returns what goes before a command to run it beside that as root.
  private func boot() async throws -> [String] {
    try await shell("apt-get install -y --no-install-recommends systemd dbus-user-session")
    // The outer process namespace takes the container down with the test.
    let outer = try await host.launch(
      TestHost.bash(
        """
        mount -t tmpfs tmpfs /run
        exec unshare --pid --kill-child --mount-proc systemd-nspawn --quiet --boot --register=no \\
          --keep-unit --resolv-conf=off --link-journal=no --directory=\(path)
        """), label: "systemd")
    return try await eventually("systemd is up", within: patience * 3) { () -> [String]? in
      guard let nspawn = outer.children.first else { return nil }
      let first = try await host.run(["pgrep", "--parent", "\(nspawn)", "--exact", "systemd"])
      let commandPrefix = ["nsenter", "--target", first.output, "--all", "--root", "--wd"]
      try await host.run(commandPrefix + ["systemctl", "is-active", "multi-user.target"])
      return commandPrefix
    }
  }
}

extension Trait where Self == ConditionTrait {
  static var needsCleanRoot: Self {
    .enabled(
      if: CleanRoot.releases.map(CleanRoot.original).allSatisfy(FileManager.default.fileExists),
      "It needs the clean roots that Scripts/test makes for the longer suite, as root on Debian.")
  }
}
