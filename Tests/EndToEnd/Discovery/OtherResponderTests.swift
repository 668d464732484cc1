import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct OtherResponderTests {
  private let options = ["--port", "7999", "--info", "Room=4 b"]

  @Test(.needs(Programs.python)) func zeroconfSeesAGateway() async throws {
    let bob = try await TestGateway.start("Bob's 电脑 v1.2", options: options)
    let seen = try await ZeroconfPeer.browse(on: .start())
    #expect(seen.instance == "\(bob.id)._earshot._tcp.local.")
    #expect(seen.host == "\(bob.id).local.")
    #expect(seen.port == 7999)
    #expect(seen.addresses.array.contains { $0 == bob.host.address })
    #expect(seen.text.v == "1")
    #expect(seen.text.id == bob.id)
    #expect(seen.text.name == bob.name)
    #expect(seen.text["i.Room"] == "4 b")
  }

  @Test(.needs(Programs.python)) func aGatewaySeesZeroconf() async throws {
    let alice = try await TestGateway.start("alice")
    let id = String(repeating: "a", count: 52)
    try await ZeroconfPeer.advertise(id: id, name: "python", port: 7999, on: .start())
    let peer = try await alice.wait(for: "/peers/\(id)") { $0.found == true }
    #expect(peer.name == "python")
    #expect(peer.info == ["made-by": "zeroconf"])
  }

  @Test(.needs("avahi-daemon"), .needs("avahi-browse"), .needs("dbus-daemon"))
  func avahiBrowseSeesAGatewayOnItsOwnHostAndTheDaemonKeepsItsName() async throws {
    let host = try await TestHost.start()
    let bus = ["DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/run/bus"]
    let daemon = try await startAvahiDaemon(on: host, environment: bus)
    let bob = try await TestGateway.start("Bob v1.2", on: host, options: options)

    let line: Substring = try await eventually("avahi-browse resolves the gateway") {
      try await host.run(
        ["avahi-browse", "--resolve", "--parsable", "--terminate", "_earshot._tcp"],
        environment: bus
      ).output.split(separator: "\n").first { $0.hasPrefix("=;eth0;IPv4;\(bob.id);") }
    }
    #expect(line.contains(";\(bob.id).local;"))
    #expect(line.contains(";7999;"))
    #expect(line.contains("\"name=Bob v1.2\""))
    #expect(line.contains("\"i.Room=4 b\""))
    #expect(try !daemon.errors.contains("conflict"))
  }

  /// A daemon and a bus of the host's own, which the computer's real ones never notice.
  private func startAvahiDaemon(on host: TestHost, environment: [String: String]) async throws
    -> TestProcess
  {
    try host.folder.write("avahi.conf", "[server]\n")
    try host.folder.write(
      "bus.conf",
      """
      <busconfig>
        <listen>unix:path=/run/bus</listen>
        <policy context="default">
          <allow own="*"/> <allow send_destination="*"/> <allow receive_sender="*"/>
        </policy>
      </busconfig>
      """)
    // The daemon hands its folder to the user `avahi`, and a user namespace has only root.
    try host.folder.write("passwd", "root:x:0:0::/:/bin/sh\navahi:x:0:0::/:/bin/sh\n")
    try host.folder.write("group", "root:x:0:\navahi:x:0:\n")
    try await host.shell(
      "mount -t tmpfs tmpfs /run; mount --bind passwd /etc/passwd; mount --bind group /etc/group")
    try await host.launch(["dbus-daemon", "--config-file", "bus.conf", "--print-address"])
      .waitForOutput("unix:")
    let daemon = try await host.launch(
      ["avahi-daemon", "--no-drop-root", "--no-chroot", "-f", host.folder["avahi.conf"]],
      environment: environment)
    try await daemon.waitForOutput("Server startup complete")
    return daemon
  }
}
