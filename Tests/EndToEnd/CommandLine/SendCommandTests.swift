import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct SendCommandTests {
  private static let makePhotos = """
    mkdir -p photos/2024 photos/empty
    head -c 700000 /dev/urandom >'photos/2024/a "b" 100%.jpg'
    : >photos/none; echo note >notes.txt
    """

  @Test func aNameNeverMetIsRefusedBeforeAnyoneIsInvited() async throws {
    let (alice, bob) = try await twoGateways(options: ["--accept", "all"])
    try alice.host.folder.write("a.txt", "a")
    for name in ["bob", String(bob.id.prefix(51))] {
      let refused = try await alice.attempt(
        "send", name, "a.txt", environment: ["EARSHOT_YES": "1"])
      #expect(refused.status == 1 && refused.errors.contains(bob.id))
    }
    let missing = try await alice.attempt("send", "--yes", "bob", "a.txt", "b.txt")
    #expect(missing.status == 1 && missing.errors.contains(#""b.txt": No such file"#))
    #expect(try await alice.attempt("send", "bbo", "a.txt").errors.contains("Did you mean bob?"))
    #expect(try await alice.list("/invitations").isEmpty)

    try await alice.command("send", bob.id, "a.txt")
    try await alice.command("leave", "bob")
    try await alice.command("send", "bob", "a.txt")
    #expect(try bob.folder.text("downloads/a (2).txt") == "a")
  }

  @Test(arguments: [[], ["--require-token"]])
  func itInvitesAndEndsOnceAllIsOnTheOtherDisk(options: [String]) async throws {
    let (alice, bob) = try await twoGateways(options: options)
    try await alice.host.shell(Self.makePhotos + "; ln -s /etc photos/link")
    let sending = try await alice.launchCommand(
      "send", "-y", "bob", "photos/", "./notes.txt", "-", "--as", "piped", input: Data("in".utf8))
    let code = try await bob.pendingInvitation().code.description
    try await sending.waitForOutput("\(code.prefix(3)) \(code.suffix(3))")
    try await bob.command("accept", code)

    let outcome = try await sending.wait()
    #expect(
      outcome.status == 0 && outcome.output.contains("Sent photos/ to bob (2 files, 700.0 kB)."))
    #expect(outcome.errors.contains("Left out: photos/link (symlink)"))
    #expect(!(outcome.output + outcome.errors).contains("\u{1B}"))
    try await alice.host.shell("rm photos/link; diff -r photos '\(bob.downloads)/photos'")
    #expect(
      try bob.folder.text("downloads/notes.txt") + bob.folder.text("downloads/piped") == "note\nin")
  }

  @Test(arguments: [[], ["--require-token"]])
  func theDataFolderIsLeftOutByPathOrByUpload(options: [String]) async throws {
    let (alice, bob, _) = try await pairedGateways(options: options)
    let key = try await alice.attempt("send", "bob", alice.dataFolder + "/token")
    #expect(key.status == 1 && key.errors.contains("data folder"))
    let around = try await alice.attempt("send", "bob", alice.folder.path, "--json")
    #expect(around.status == 1)
    #expect(try around.json.items[0].skipped == [["path": "data", "reason": "data_folder"]])
    #expect(try await bob.list("/transfers").map(\.files) == [0])
  }

  @Test(arguments: [[], ["--require-token"]])
  func whatLiesTooDeepIsLeftOutAndTheExitCodeSaysSo(options: [String]) async throws {
    let (alice, bob, _) = try await pairedGateways(options: options)
    try alice.host.folder.write(String(repeating: "d/", count: 260) + "deep.txt", "deep")
    try alice.host.folder.write("d/top.txt", "top")
    let outcome = try await alice.attempt("send", "bob", "d")
    #expect(outcome.status == 1 && outcome.errors.contains("(too_deep)"))
    #expect(try bob.folder.text("downloads/d/top.txt") == "top")
  }

  @Test func aDeclinedInvitationAndACancelledTransferExit1() async throws {
    let (alice, bob) = try await twoGateways()
    try alice.host.folder.write("big", Data(count: 20 << 20))
    let declined = try await alice.launchCommand("send", "-y", "bob", "big")
    _ = try await bob.pendingInvitation()
    try await bob.command("decline")
    #expect(try await declined.wait().status == 1 && declined.errors.contains("was declined"))

    try await alice.pair(with: bob)
    try await alice.wire.shape(megabitsPerSecond: 1)
    let sending = try await alice.launchCommand("send", "bob", "big")
    let id = try await eventually("it starts") { try await bob.list("/transfers").first?.id.string }
    let short = String(id.prefix(8))
    #expect(try await bob.command("pause", short).output == "big is paused.")
    #expect(
      try await bob.command("transfers").output.contains(
        /\n[a-z2-7]{8} +big +from alice +21.0 MB +paused/))
    #expect(try await bob.command("resume", short, "--json").json.state != "paused")
    try await bob.command("cancel", short)
    #expect(
      try await sending.wait().status == 1 && sending.errors.contains("Not sent: big to bob."))
  }

  @Test func ctrlCTakesBackTheInvitationOrTheTransferAndAHangUpKeepsTheTransfer() async throws {
    let (alice, bob) = try await twoGateways()
    try alice.host.folder.write("a.txt", "a")
    let inviting = try await alice.launchCommand("send", "-y", "bob", "a.txt")
    let invitation = try await bob.pendingInvitation()
    inviting.signal(SIGINT)
    #expect(try await inviting.wait().status == 130)
    try await bob.wait(for: "/invitations/\(invitation.id)", toBe: "cancelled")

    try await alice.pair(with: bob)
    try await bob.stop()
    try await alice.see(bob, "notConnected")
    let sending = try await alice.launchCommand("send", "bob", "a.txt")
    try await sending.waitForOutput("bob is away")
    sending.signal(SIGTERM)
    #expect(try await sending.wait().status == 143)
    #expect(try await alice.list("/transfers").map(\.state) == ["cancelled"])

    let dropped = try await alice.launchCommand("send", "bob", "a.txt")
    try await dropped.waitForOutput("bob is away")
    dropped.signal(SIGHUP)
    #expect(try await dropped.wait().status == 129)
    #expect(try await alice.list("/transfers").map(\.state) == ["cancelled", "queued"])
  }

  @Test func itOutlastsARestartOfItsGatewayAndAQueuedFileCanBeFetched() async throws {
    let (alice, bob, _) = try await pairedGateways()
    try alice.host.folder.write("a.txt", "a")
    try await bob.stop()
    try await alice.see(bob, "notConnected")
    let queued = try await alice.command("send", "bob", "a.txt", "--no-wait", "--json").json.items[
      0]
    let sending = try await alice.launchCommand("send", "bob", "a.txt")
    try await sending.waitForOutput("bob is away")
    try await alice.kill()
    try await sending.waitForOutput("The gateway is away")
    try await alice.start()
    try await bob.start()
    #expect(try await sending.wait().status == 0)
    try await bob.wait(for: "/transfers/\(queued.id)", toBe: "completed")
    #expect(try await bob.command("fetch", queued.id.description).output == "a")
  }
}
