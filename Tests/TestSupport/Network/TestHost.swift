import Foundation
import Testing

/// A computer on the test's network. Its one interface is `eth0`; `wire` reaches the cable.
package final class TestHost: Sendable {
  /// How a host is joined to the others.
  package enum Attachment: Sendable {
    /// An IPv4 address and an IPv6 link-local one, on the bridge.
    case lan
    /// On the bridge with an IPv6 link-local address alone, like a cable with no DHCP.
    case linkLocalOnly
    /// Behind a router of its own that lets nothing in unasked. It can reach the hosts on the bridge.
    case behindNAT
    /// Loopback alone.
    case unplugged
  }

  /// The home and working folder of its commands.
  package let folder: TemporaryFolder
  let network: TestNetwork
  let namespace: Namespace
  private let number: Int

  /// The IPv4 address that it is given on the bridge; behind NAT, that of its router.
  package var address: String { "10.77.\(number >> 7).\(number & 127)" }
  package var linkLocalAddress: String { "fe80::77:\(number)" }
  package var wire: TestWire { TestWire(host: self, port: "port\(number)") }

  init(in network: TestNetwork, beside first: TestHost?, number: Int) async throws {
    self.network = network
    self.number = number
    folder = try TemporaryFolder()
    namespace = try await Namespace(beside: first?.namespace)
    network.adopt(namespace.holder, logged: false)
  }

  package static func start(_ attachment: Attachment = .lan) async throws -> TestHost {
    let network = try TestNetwork.current
    let bridge = try await network.bridge
    let host = try await TestHost(in: network, beside: bridge, number: network.nextHostNumber())
    let plug = "ip link add eth0 type veth peer \(host.wire.port) netns"
    switch attachment {
    case .unplugged:
      try await host.shell("ip link set lo up")
    case .lan, .linkLocalOnly:
      try await host.shell(
        """
        ip link set lo up
        \(plug) \(bridge.namespace.holder.id)
        ip link set eth0 addrgenmode none
        ip address add \(host.linkLocalAddress)/64 dev eth0 nodad
        \(attachment == .lan ? "ip address add \(host.address)/16 dev eth0" : "")
        ip link set eth0 up
        """)
      try await host.wire.plugIn()
    case .behindNAT:
      let router = try await TestHost(in: network, beside: bridge, number: host.number)
      try await router.shell(
        """
        \(plug) \(bridge.namespace.holder.id)
        ip address add \(host.address)/16 dev eth0
        ip link set eth0 up
        ip link add inside up type veth peer eth0 netns \(host.namespace.holder.id)
        ip address add 192.168.\(host.number).1/24 dev inside
        echo 1 >/proc/sys/net/ipv4/ip_forward
        nft 'table ip router {
          chain out { type nat hook postrouting priority 100; oifname eth0 masquerade; }
          chain in { type filter hook forward priority 0; iifname eth0 ct state new drop; }
        }'
        """)
      try await host.shell(
        """
        ip link set lo up
        ip address add 192.168.\(host.number).2/24 dev eth0
        ip link set eth0 up
        ip route add default via 192.168.\(host.number).1
        """)
      try await host.wire.plugIn()
    }
    return host
  }

  // MARK: Commands

  /// Starts a command in the background. It is killed when the test ends.
  ///
  /// Its environment is `PATH`, `HOME` and `LANG` plus `environment`: no proxy or `EARSHOT_` setting
  /// of the person who runs the tests gets in.
  @discardableResult
  package func launch(
    _ command: [String], environment: [String: String] = [:], input: Data = Data(),
    label: String? = nil
  ) async throws -> TestProcess {
    try await spawn(command, environment, input, label: label, logged: true)
  }

  /// Runs a command to its end, whatever its exit code.
  package func attempt(
    _ command: [String], environment: [String: String] = [:], input: Data = Data(),
    within limit: Duration = patience, at caller: SourceLocation = #_sourceLocation
  ) async throws -> TestProcess.Outcome {
    try await spawn(command, environment, input, label: nil, logged: false)
      .wait(within: limit, at: caller)
  }

  /// Runs a command to its end, and throws unless it succeeds.
  @discardableResult
  package func run(
    _ command: [String], environment: [String: String] = [:], input: Data = Data(),
    within limit: Duration = patience, at caller: SourceLocation = #_sourceLocation
  ) async throws -> TestProcess.Outcome {
    let outcome = try await attempt(
      command, environment: environment, input: input, within: limit, at: caller)
    guard outcome.status == 0 else {
      throw TestFailure(
        "\(caller.fileName):\(caller.line): `\(command.joined(separator: " "))` ended with "
          + "\(outcome.status): \(outcome.errors) \(outcome.output.suffix(1000))")
    }
    return outcome
  }

  /// Runs a Bash script, and throws if any command in it fails.
  @discardableResult
  package func shell(
    _ script: String, environment: [String: String] = [:], within limit: Duration = patience,
    at caller: SourceLocation = #_sourceLocation
  ) async throws -> TestProcess.Outcome {
    try await run(Self.bash(script), environment: environment, within: limit, at: caller)
  }

  /// The command that runs a Bash script and stops at its first failure.
  package static func bash(_ script: String) -> [String] {
    ["bash", "-euo", "pipefail", "-c", script]
  }

  /// Runs curl, and throws unless the answer is a success.
  @discardableResult
  package func curl(_ arguments: String..., at caller: SourceLocation = #_sourceLocation)
    async throws -> TestProcess.Outcome
  {
    try await run(["curl", "-sS", "--fail-with-body"] + arguments, at: caller)
  }

  private func spawn(
    _ command: [String], _ environment: [String: String], _ input: Data, label: String?,
    logged: Bool
  ) async throws -> TestProcess {
    var basics = ["PATH": Programs.searchPath, "HOME": folder.path, "LANG": "C.UTF-8"]
    basics["TSAN_OPTIONS"] = Programs.sanitizerOptions
    let process = try await TestProcess(
      namespace.commandPrefix + Namespace.parentDeathPrefix + ["env", "-C", folder.path] + command,
      label: label ?? String(command.joined(separator: " ").prefix(200)),
      environment: basics.merging(environment) { $1 }, input: input)
    network.adopt(process, logged: logged)
    return process
  }

  // MARK: Changing the host

  /// The environment that puts a program of this host under libfaketime, with those `settings`.
  ///
  /// A program that is killed leaves a semaphore with its process ID behind, on which a later `faketime`
  /// with that ID fails. So the host gets a `/dev/shm` of its own.
  package func fakeClock(_ settings: [String: String?]) async throws -> [String: String?] {
    try await run(["mount", "-t", "tmpfs", "shm", "/dev/shm"])
    let library = try await run(["faketime", "now", "printenv", "LD_PRELOAD"]).output
    return settings.merging(["LD_PRELOAD": library, "FAKETIME_DISABLE_SHM": "1"]) { $1 }
  }

  /// Gives `eth0` a new IPv4 and a new link-local address in place of all it had; returns the first.
  @discardableResult
  package func changeAddress() async throws -> String {
    let fresh = network.nextHostNumber()
    let address = "10.77.\(200 + fresh >> 8 % 50).\(fresh & 255)"
    try await shell(
      """
      ip address flush dev eth0
      ip address add \(address)/16 dev eth0
      ip address add fe80::200:\(fresh % 10_000)/64 dev eth0 nodad
      """)
    return address
  }

  /// Mounts a small file system that only this host has, and returns its path there.
  @discardableResult
  package func mountDisk(megabytes: Int, at path: String? = nil) async throws -> String {
    let path = path ?? folder["disk"]
    try await shell("mkdir -p \(path); mount -t tmpfs -o size=\(megabytes)m tmpfs \(path)")
    return path
  }

  /// Leaves not a byte free on a disk from `mountDisk`, until `freeDisk`.
  package func fillDisk(at path: String) async throws {
    try await shell("mountpoint \(path); ! cat /dev/zero >> \(path)/.ballast")
  }

  package func freeDisk(at path: String) async throws {
    try await run(["rm", "\(path)/.ballast"])
  }

  /// The path by which the test itself reaches a file on this host's own mounts.
  package func pathFromOutside(_ path: String) -> String {
    "/proc/\(namespace.holder.id)/root\(path)"
  }

  /// A socket on this host, for the caller to close.
  package func makeSocket(family: Int32 = AF_INET, type: __socket_type = SOCK_STREAM) throws
    -> Int32
  {
    try namespace.makeSocket(family: family, type: Int32(type.rawValue))
  }
}
