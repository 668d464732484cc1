import Foundation
import TestSupport
import Testing

/// `earshot share` and `earshot receive`, as a script runs them.
@Suite(.endToEnd) struct GuestCommandTests {
  @Test func receiveTellsHowToAnswerAndPrintsWhatArrives() async throws {
    let alice = try await TestGateway.start("alice")
    let command = try await alice.launchCommand("receive")
    let url = try await alice.firstGuestLink().url.description
    _ = try await alice.guest("Other", through: alice.post("/guest-links"))
    let ada = try await alice.guest("Ada")
    try await command.waitForOutput("'earshot accept \(ada.spacedCode)'")
    try await alice.command("accept", ada.code)
    try await ada.wait(toBe: "accepted")
    #expect(try await alice.command("peers").output.contains(/Ada .* guest, not encrypted/))

    try await ada.upload("meow", as: "cat.jpg")
    try await command.waitForOutput("Received cat.jpg from Ada (4 B): \(alice.downloads)/cat.jpg")
    try await ada.say("\u{1B}[2Jboo\nReceived nothing")
    try await command.waitForOutput("Ada: \\u{1B}[2Jboo\n      | Received nothing")
    try await ada.leave()
    try await command.waitForOutput("Ada has left.")
    #expect(try command.output.hasPrefix(url + "\n") && !command.errors.contains("Other"))
  }

  /// With `--require-token` the gateway refuses paths, so the command uploads them.
  @Test(arguments: [[], ["--require-token"]])
  func shareOffersItsPathsToEachGuest(options: [String]) async throws {
    let alice = try await TestGateway.start("alice", options: options)
    try alice.host.folder.write("a.txt", "a")
    try alice.host.folder.write("photos/cat.jpg", "meow")
    let command = try await alice.launchCommand("share", "--yes", "a.txt", "photos")
    let link = try await alice.firstGuestLink()
    #expect(try await alice.get("/guest-links/\(link.id)").paths.array.isEmpty == !options.isEmpty)
    for name in ["Ada", "Bea"] {
      let guest = try await alice.guest(name)
      #expect(try await guest.fetch("a.txt") == Data("a".utf8))
      #expect(try await guest.fetch("photos").starts(with: "PK".utf8))
      try await command.waitForOutput("Sent a.txt to \(name) (1 B).")
      try await command.waitForOutput("Sent photos/ to \(name) (1 file, 4 B).")
    }
  }

  @Test func sayTellsThatItWaitsForThePageToShowTheText() async throws {
    let (owner, _, guest) = try await TestGuest.admitted()
    let command = try await owner.launchCommand("say", "phone", "Hello")
    try await command.waitForOutput("Waiting until the message has been read on phone.")
    let shown = try await guest.state().version
    let poll = try await guest.client.open("GET", guest.base + "api/state?after=\(shown)")
    defer { poll.hangUp() }
    #expect(try await command.wait().status == 0)
  }

  @Test func withJSONEachLineIsAnEvent() async throws {
    let alice = try await TestGateway.start("alice")
    let command = try await alice.launchCommand("receive", "--yes", "--json")
    let url = try await alice.firstGuestLink().url.description
    let ada = try await alice.guest("Ada")
    try await ada.wait(toBe: "accepted")
    try await ada.say("Hello")
    try await ada.upload("meow", as: "cat.jpg")
    try await command.waitForOutput("transfer.updated")
    let lines = try command.output.split(separator: "\n").map {
      try DynamicJSON(parsing: Data($0.utf8))
    }
    #expect(lines[0].event == "link" && lines[0].data.url == url)
    #expect(lines[1].event == "invitation.received")
    #expect(lines.contains { $0.data.text == "Hello" })
    #expect(lines.last?.data.path.string == "\(alice.downloads)/cat.jpg")
  }

  @Test(arguments: [SIGINT, SIGTERM, SIGHUP])
  func aSignalDeletesTheLink(signal: Int32) async throws {
    let alice = try await TestGateway.start("alice")
    let command = try await alice.launchCommand("receive", "--yes")
    let ada = try await alice.guest("Ada")
    try await command.waitForOutput("Ada is connected.")
    try await ada.upload("half", as: "film.mov", size: 8)
    command.signal(signal)
    let outcome = try await command.wait()
    #expect(outcome.status == 128 + Int(signal))
    #expect(outcome.errors.contains("Not received: film.mov from Ada."))
    #expect(try await alice.list("/guest-links").isEmpty)
  }

  @Test(arguments: ["5400", "1.5h", "1H30m", "90 minutes", "1 hr 29 mins 60 secs"])
  func aLinksTimeIsReadAsPeopleTypeIt(time: String) async throws {
    let alice = try await TestGateway.start("alice")
    _ = try await alice.launchCommand("receive", "--expires", time)
    let url = try await alice.firstGuestLink().url
    let left = try await alice.shell("curl -fsS \(url)api/link | jq .expiresIn")
    #expect((5300...5400).contains(Int(left) ?? 0))
  }

  @Test func anErrorLeavesNoLink() async throws {
    let alice = try await TestGateway.start("alice")
    let cases = [
      ("receive --address 192.0.2.1", 2, alice.host.address), ("receive >/dev/full", 1, "output"),
      ("receive --expires 8d", 2, "1s to 7d"), ("receive --expires 1h30", 2, "1h30"),
      ("share <(echo a)", 2, "only once"),
      ("share nothing.txt", 1, "nothing.txt"), ("share '\(alice.dataFolder)'", 1, "data folder"),
      ("receive --data-dir nowhere", 3, "earshot serve"),
    ]
    for (line, status, hint) in cases {
      let outcome = try await alice.attempt(script: "earshot \(line)")
      #expect(outcome.status == status && outcome.errors.contains(hint), "\(line)")
      #expect(try await alice.list("/guest-links").isEmpty, "\(line)")
    }
  }

  @Test func theCommandEndsWithItsLinkAndSaysWhy() async throws {
    let alice = try await TestGateway.start("alice")
    try alice.host.folder.write("a.txt", "a")
    #expect(try await alice.command("receive", "--expires", "1").errors.contains("has expired"))
    let unfetched = try await alice.attempt("share", "a.txt", "--expires", "1")
    #expect(unfetched.status == 1 && unfetched.errors.contains("Nothing was fetched"))

    var command = try await alice.launchCommand("receive")
    try await alice.delete("/guest-links/\(alice.firstGuestLink().id)")
    #expect(try await command.wait().status == 1 && command.errors.contains("was ended"))

    command = try await alice.launchCommand("receive")
    try await command.waitForOutput("Scan the code")
    try await alice.restart()
    #expect(try await command.wait().status == 3 && command.errors.contains("ended the link"))
  }
}
