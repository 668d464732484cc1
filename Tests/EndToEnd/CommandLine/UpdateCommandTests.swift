import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct UpdateCommandTests {
  private let photos = """
    mkdir -p Photos/2026; echo one > Photos/a.jpg; echo two > Photos/2026/b.jpg
    ln -s ../a.jpg Photos/2026/best; ln -s /etc Photos/out
    echo data | dd of=Photos/disk.img bs=1M seek=40 status=none; truncate -s 64M Photos/disk.img
    touch -d 2020-02-02 Photos/2026
    """

  /// With `--require-token` the command uploads what the gateway would otherwise read in place.
  @Test(arguments: [[], ["--require-token"]])
  func itSaysWhatItDidAndKeepsSymlinksHolesAndDates(options: [String]) async throws {
    let (alice, bob, _) = try await pairedGateways(options: options)
    func update(after change: String = "") async throws -> [String] {
      let outcome = try await alice.attempt(script: "\(change)\nearshot send --update bob Photos")
      #expect(outcome.status == 0, "\(outcome.errors)")
      return outcome.errors.split(separator: "\n").filter { $0.contains(/Left out|Kept/) }.map(
        String.init)
        + [outcome.output.trimmingCharacters(in: .newlines)]
    }
    let leftOut = "Left out: Photos/out (symlink)"
    #expect(
      try await update(after: photos) == [
        leftOut, "Updated Photos/ at bob: 3 files sent (67.1 MB).",
      ])
    #expect(
      try await update(after: "rm Photos/out") == [
        "Photos/ is up to date at bob (3 files, 67.1 MB)."
      ]
    )

    try await bob.shell("echo mine > downloads/Photos/a.jpg")
    #expect(
      try await update(after: "echo ONE > Photos/a.jpg; echo TWO > Photos/2026/b.jpg") == [
        "Kept both: bob has its own version of 1 item of Photos/. Yours landed beside that, with a number in its name.",
        "Updated Photos/ at bob: 2 files sent (8 B), 1 unchanged, 1 earlier version kept.",
      ])
    let found = try await bob.shell(
      """
      cd downloads/Photos; cat 2026/best 'a (2).jpg' 2026/b.jpg ../.earshot-versions/*/Photos/2026/b.jpg
      date -r 2026 +%F; test $(du -k disk.img | cut -f1) -lt 100 && tr -d '\\0' < disk.img
      """)
    #expect(found.split(separator: "\n") == ["mine", "ONE", "TWO", "two", "2020-02-02", "data"])
  }

  @Test func theManualsNightlyBackupWorksAsItStands() async throws {
    let manual = try String(contentsOfFile: Programs.checkout + "/docs/backups.md", encoding: .utf8)
    let trust = try #require(manual.firstMatch(of: /```sh\n(.*)/)).1
    let nightly = try #require(manual.firstMatch(of: /```crontab\n(?:\S+ ){5}(.*)/)).1
    let laptop = try await TestGateway.start("laptop")
    let nas = try await TestGateway.start("nas", options: ["--downloads-layout", "peer"])
    for (one, other) in [(laptop, nas), (nas, laptop)] {
      try await one.find(other)
      #expect(try await one.attempt(script: "OTHER_ID=\(other.id); \(trust)").status == 0)
    }
    for night in 1...2 {
      let outcome = try await laptop.attempt(
        script:
          "PATH=$(dirname \(Programs.earshot)):$PATH; mkdir -p Photos Documents; echo \(night) | tee Photos/a Photos/b.tmp; \(nightly)"
      )
      #expect(
        outcome.status == 0 && outcome.output.contains("Updated Photos/"), "\(outcome.errors)")
    }
    #expect(
      try await nas.shell("cd downloads; cat laptop/*/* .earshot-versions/*/laptop/*/*") == "2\n1")
  }

  @Test(arguments: ["555", "000"])
  func aFolderThatTheReceiverHasShutIsNamedAndHoldsUpNothingElse(mode: String) async throws {
    let (alice, bob, _) = try await pairedGateways()
    func update(to text: String) async throws -> TestProcess.Outcome {
      try await alice.attempt(
        script:
          "mkdir -p P/shut; echo \(text) | tee P/shut/f P/open >/dev/null; earshot send --update bob P"
      )
    }
    _ = try await update(to: "one")
    try await bob.shell("chmod \(mode) downloads/P/shut")
    let outcome = try await update(to: "two")
    #expect(outcome.status == 1 && outcome.errors.contains("Left out: P/shut/f (unwritable)"))
    #expect(outcome.output.contains("1 file sent (4 B), some left out"))
    let found = try await bob.shell(
      "cd downloads; chmod 755 P/shut; cat P/*/f P/open; find .earshot-versions -type f | wc -l")
    #expect(found == "one\ntwo\n1")
  }

  @Test func twoPathsOfOneNameAreRefused() async throws {
    let (alice, _, _) = try await pairedGateways()
    let outcome = try await alice.attempt(
      script: "mkdir x y; touch {x,y}/db; earshot send --update bob x/db y/db")
    #expect(outcome.status == 2 && outcome.errors.contains("would replace each other"))
  }

  @Test func aPipeAndAnUploadedFileAreUpdatedToo() async throws {
    let (alice, bob, session) = try await pairedGateways()
    for text in ["one", "one", "two"] {
      try await alice.command(
        "send", "--update", "bob", "-", "--as", "dump.sql", input: Data(text.utf8))
    }
    let path = "/sessions/\(session)/files/dump.sql?update="
    let again = try await alice.put(path + "true", Data("two".utf8)).items[0]
    #expect(try await alice.settle("/transfers/\(again.id)").unchanged == 1)
    #expect(try await alice.request("PUT", path + "maybe").json.code == "invalid_query")
    #expect(try await bob.shell("cd downloads; cat * .earshot-versions/*/*") == "twoone")
  }

  @Test func aSymlinkInAFormMustStayInsideAndComesBackInTheArchive() async throws {
    let (alice, bob, session) = try await pairedGateways()
    func upload(_ target: String, as name: String) async throws -> DynamicJSON {
      let form = """
        --b\r\nContent-Disposition: form-data; name=f; filename=\(name)\r
        Earshot-Symlink: \(target)\r\n\r\n\r\n--b--\r\n
        """
      return try await alice.client.request(
        "POST", "/api/v1/sessions/\(session)/transfers",
        headers: ["Content-Type": "multipart/form-data; boundary=b"], body: Data(form.utf8)
      ).json
    }
    for (target, name) in [("../x", "top/link"), ("/etc", "top/link"), ("x", "link")] {
      #expect(try await upload(target, as: name).code == "invalid_symlink")
    }
    let long = String(repeating: "n", count: 150)
    let transfer = try await
      "/transfers/\(upload("../a%20\(long)", as: "top/sub/link").items[0].id)"
    try await bob.settle(transfer)
    try bob.folder.write("top.tar", await bob.request("GET", transfer + "/content").body)
    #expect(try await bob.shell("tar xf top.tar; readlink top/sub/link") == "../a " + long)
  }

  @Test(.needsReleases, arguments: try Build.releases(named: "0.2.0"))
  func aReleaseThatCannotUpdateIsNamedAtEitherEnd(release: Build) async throws {
    guard release.description == "0.2.0" else { return }
    let (alice, bob, _) = try await MixedBuilds(alice: .current, bob: release).pairedGateways()
    let refused = try await alice.attempt(script: "\(photos)\nearshot send --update bob Photos")
    #expect(refused.status == 1 && refused.errors.contains("too old for updates"))
    let plain = try await alice.attempt("send", "bob", "Photos")
    #expect(plain.status == 0 && plain.errors.contains("Left out: Photos/2026/best (symlink)"))
    #expect(try await bob.shell("cd downloads; find Photos ! -type d | wc -l") == "3")

    let old = try await bob.attempt(script: "\(photos)\nearshot send --update alice Photos")
    #expect(old.status == 1 && old.errors.contains("cannot update"))
  }
}
