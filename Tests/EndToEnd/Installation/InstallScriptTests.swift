import Foundation
import TestSupport
import Testing

/// These install the program under test, so they need no release build.
@Suite(.endToEnd) struct InstallScriptTests {
  private let environment = [
    "EARSHOT_RELEASE_BINARY": Programs.earshot, "INSTALL": Programs.checkout + "/Scripts/install",
  ]

  @Test func upgradingAndRemovingLeaveTheDataFolderAlone() async throws {
    let host = try await TestHost.start(.unplugged)
    try await host.shell(
      """
      "$INSTALL" '~/.local'
      touch .local/share/earshot/{identity.pem,Public/obsolete.js}
      "$INSTALL" .local/
      test ! -e .local/share/earshot/Public/obsolete.js
      test "$(stat -c %a .local/share/earshot)" = 700
      .local/lib/earshot/uninstall
      """, environment: environment, within: patience * 3)
    #expect(try await host.shell("find . -type f").output == "./.local/share/earshot/identity.pem")
  }

  @Test func aPrefixThatIsAFileIsRefused() async throws {
    let host = try await TestHost.start(.unplugged)
    let file = try host.folder.write("notes", "mine")
    let outcome = try await host.attempt(
      [Programs.checkout + "/Scripts/install", file], environment: environment)
    #expect(outcome.status == 1)
    #expect(outcome.errors.contains("Name another PREFIX"))
    #expect(try host.folder.text("notes") == "mine")
  }

  @Test(.needs("systemd-analyze")) func theUnitsNameTheProgramAndConfineTheRelay() async throws {
    let host = try await TestHost.start(.unplugged)
    let checked = try await host.shell(
      """
      "$INSTALL" '100% R&D' >/dev/null
      cd '100% R&D'
      export XDG_RUNTIME_DIR=$HOME
      systemd-analyze verify --man=no --user share/systemd/user/earshot.service
      systemd-analyze verify --man=no lib/systemd/system/earshot-relay.service
      systemd-analyze security --offline=yes --threshold=15 lib/systemd/system/earshot-relay.service
      """, environment: environment, within: patience * 3)
    // An unknown setting is only a warning.
    #expect(!checked.errors.contains("earshot"), "\(checked.errors)")
  }
}
