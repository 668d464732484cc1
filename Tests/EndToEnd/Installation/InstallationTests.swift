import Foundation
import TestSupport
import Testing

/// One after another, since two containers that boot systemd would share a control group.
@Suite(.long, .needs("dpkg"), .needs(Programs.python), .released, .endToEnd, .serialized)
struct InstallationTests {
  @Test func anInstallationOutlivesItsCheckout() async throws {
    try await start(from: Release.current.prefix, on: TestHost.start()).expectTheWholeStory()
  }

  @Test func theTarballRunsWhereverItIsUnpacked() async throws {
    let host = try await TestHost.start()
    try await host.run(["tar", "-xf", Release.current.tarball, "--strip-components", "1"])
    try await start(from: host.folder.path, on: host).expectTheWholeStory()
  }

  @Test(.needs("lintian")) func lintianFindsNoErrorOrWarning() async throws {
    try await TestHost.start(.unplugged).run(
      ["lintian", "--fail-on", "error,warning", Release.current.deb], within: .seconds(600))
  }

  @Test(.needsRoot, .needsCleanRoot, arguments: CleanRoot.releases)
  func theDebRunsUnderSystemdWithoutSwift(on release: String) async throws {
    let root = try await CleanRoot(release)
    let (asRoot, asAda) = try await root.bootAndInstall(Release.current.deb)
    func administer(_ script: String) async throws {
      try await root.host.run(asRoot + TestHost.bash(script), within: .seconds(600))
    }
    try await administer(
      """
      test "$(systemctl is-active earshot-relay)" = inactive
      systemctl enable --now earshot-relay
      """)

    let ada = try await InstalledGateway(on: root.host, commandPrefix: asAda)
    #expect(try await ada.get("/self").downloads == "/home/ada/Inbox")
    try await ada.expectTheWholeStory()
    #expect(try await status(ofCallBy: 1000, on: root.host) == "200")
    #expect(try await status(ofCallBy: 1001, on: root.host) == "401")
    try await root.host.changeAddress()
    try await ada.find(TestGateway.start("carol"))
    try await expectAChat(through: "http://127.0.0.1:7480", from: root.host)

    try await ada.shell("systemctl --user disable --now earshot")
    try await administer(
      """
      before=$(systemctl show --property MainPID earshot-relay)
      apt-get install -y --reinstall /srv/earshot.deb
      systemctl is-active earshot-relay
      test "$(systemctl show --property MainPID earshot-relay)" != "$before"
      apt-get purge -y earshot
      test "$(systemctl is-active earshot-relay)" = inactive
      test -z "$(find /usr /etc -name '*earshot*')"
      test -s ~ada/.local/share/earshot/identity.pem
      """)
  }

  @Test(.needsRoot, .needsCleanRoot, .needsReleases)
  func anUpgradeOfTheDebFrom020KeepsTheWorkThatIsQueued() async throws {
    let root = try await CleanRoot()
    let (asRoot, asAda) = try await root.bootAndInstall(Release.deb(of: "0.2.0"))
    let before = try await InstalledGateway(on: root.host, commandPrefix: asAda)
    try #require(await before.get("/self").version == "0.2.0")
    let bob = try await TestGateway.start("bob")
    let session = try await before.pair(with: bob)
    try await bob.stop()
    try await before.say("From before", in: session)
    try await before.put("/sessions/\(session)/files/upload.txt", Data("uploaded".utf8))
    try await before.shell(
      "cd; mkdir tree; echo listed > tree/file; earshot send --no-wait bob tree")

    try await root.host.run(["cp", Release.current.deb, root.path + "/srv/earshot.deb"])
    try await root.host.run(
      asRoot + ["apt-get", "install", "-y", "/srv/earshot.deb"], within: .seconds(600))
    try await before.shell("systemctl --user daemon-reload; systemctl --user restart earshot")
    let after = try await InstalledGateway(on: root.host, commandPrefix: asAda)
    #expect(try await after.request("GET", "/apps").status == 200 && after.id == before.id)
    try await bob.start()
    try await bob.hear("From before", in: session)
    try await after.wait(for: "/transfers?state=completed") { $0.items.array.count == 2 }
    #expect(
      try BackupLedger.contents(of: bob.downloads) == [
        "upload.txt": "uploaded", "tree/file": "listed\n",
      ])
  }

  @Test(.needsRoot, .needsCleanRoot) func theGatewayImageDoesTheWholeStory() async throws {
    let image = try await Image(target: "gateway")
    #expect(try await !image.isHealthy())
    let container = try await image.run()
    let gateway = try await InstalledGateway(
      on: image.root.host, commandPrefix: image.commandPrefix)
    #expect(try await image.isHealthy())
    try await gateway.expectTheWholeStory()
    #expect(try await gateway.shell("stat -c %u /data/gateway /data/downloads") == "7470\n7470")
    try await expectACleanStop(of: container)
  }

  @Test(.needsRoot, .needsCleanRoot) func theRelayImageCarriesAChat() async throws {
    let image = try await Image(target: "relay")
    #expect(try await !image.isHealthy())
    let container = try await image.run()
    try await eventually("the relay is healthy") { try await image.isHealthy() }
    try await expectAChat(through: "http://\(image.root.host.address):7480", from: TestHost.start())
    try await expectACleanStop(of: container)
  }

  private func start(from prefix: String, on host: TestHost) async throws -> InstalledGateway {
    let commandPrefix = ["env", "PATH=\(prefix)/bin:/usr/bin:/bin"]
    try await host.launch(commandPrefix + ["earshot"], label: "installed")
    return try await InstalledGateway(on: host, commandPrefix: commandPrefix)
  }

  /// Without the token.
  private func status(ofCallBy user: Int, on host: TestHost) async throws -> String {
    try await host.run(
      ["setpriv", "--reuid=\(user)", "curl", "-s", "-o", "/dev/null", "-w", "%{http_code}"]
        + ["http://127.0.0.1:7470/api/v1/self"]
    ).output
  }

  private func expectAChat(through relay: String, from host: TestHost) async throws {
    let options = ["--relay-only", "--relay", relay + "/#0123456789abcdefghijkl"]
    let near = try await TestGateway.start("near", on: host, options: options)
    let far = try await TestGateway.start("far", on: host, options: options)
    try await near.chat(with: far, in: near.pair(with: far))
  }

  /// As `docker stop` does. Process 1 gets only the signals that it has asked for.
  private func expectACleanStop(of container: TestProcess) async throws {
    kill(try #require(container.children.first), SIGTERM)
    #expect(try await container.wait().status == 0)
  }
}
