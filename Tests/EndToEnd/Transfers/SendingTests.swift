import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct SendingTests {
  @Test func aFileSentByPathArrivesWithItsDateAndExecuteBitButNoSetuid() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let feed = try await bob.events("types=transfer")
    try await alice.shell(
      "echo hi > run.sh; chmod 4755 run.sh; touch -d 2001-02-03T04:05:06Z run.sh")
    let transfer = try await alice.send(path: alice.folder["run.sh"], in: session)

    let sent = try await alice.get(transfer + "?wait=45")
    #expect(sent.state == "completed" && sent.direction == "outgoing" && sent.peer == bob.id)
    let received = try await bob.get(transfer)
    #expect(received.state == "completed" && received.path == bob.downloads + "/run.sh")
    #expect(received.size == 3 && received.transferred == 3 && received.files == 1)
    #expect(try await received.sha256 == alice.sha256("run.sh") && sent.sha256 == received.sha256)
    #expect(try await bob.shell("stat -c '%a %Y' downloads/run.sh") == "755 981173106")
    #expect(try await feed.next("transfer.started").state == "queued")
    #expect(try await feed.next("transfer.updated") { $0.state == "completed" } == received)
  }

  @Test func aFolderArrivesWholeAndListsWhatWasLeftOut() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.shell(
      """
      mkdir -p tree/{empty,deep/er,locked} nothing; cd tree
      for n in {1..300}; do echo $n > deep/$n; done; : > zero; head -c 1M /dev/urandom > deep/er/big
      echo nfc > $'\\xc3\\xa9'; echo nfd > $'e\\xcc\\x81'; echo latin1 > $'caf\\xe9'
      ln -s nowhere dangling; ln -s loop loop
      touch -d 2001-01-01Z deep; chmod 700 empty; cp -a . ../expected; rmdir ../expected/locked
      ln -s /etc/passwd link; mkfifo pipe
      echo secret > private; chmod 0 private locked
      """)
    let received = try await bob.settle(alice.send(path: alice.folder["tree/"], in: session))
    #expect(received.kind == "folder" && received.files == 305 && received.sha256 == .null)
    #expect(
      received.skipped.array.map { "\($0.path) \($0.reason)" }.sorted() == [
        "link symlink", "locked unreadable", "pipe special", "private unreadable",
      ])
    try await bob.shell("diff -r --no-dereference downloads/tree \(alice.folder["expected"])")
    #expect(try await bob.shell("stat -c %Y downloads/tree/deep") == "978307200")
    #expect(try await bob.shell("stat -c %a downloads/tree/empty") == "700")

    let empty = try await bob.settle(alice.send(path: alice.folder["nothing"], in: session))
    #expect(empty.size == 0)
    #expect(try await bob.landedNames() == ["nothing", "tree"])
  }

  @Test func curlUploadsSizedChunkedAndEmptyFiles() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let source = try await alice.makeFile("sized", megabytes: 3)
    let files = "\(alice.api)/sessions/\(session)/files"
    try await alice.shell(
      ": > empty; curl -fsS -T sized \(files)/ -T empty \(files)/; curl -fsS -T - \(files)/chunked < sized"
    )
    for transfer in try await alice.list("/transfers") {
      #expect(try await alice.settle("/transfers/\(transfer.id)").size == transfer.size)
    }
    try await bob.shell(
      "cd downloads; cmp sized \(source); cmp chunked \(source); cmp empty /dev/null")
    try await alice.waitUntilCleanedUp()

    let folderByMistake = try await alice.open("PUT", "/sessions/\(session)/files/folder")
    try await folderByMistake.finishSending()
    #expect(try await folderByMistake.response().json.code == "empty_upload")
    #expect(try await alice.list("/transfers").count == 3)
  }

  @Test func anUploadIsSentWhileItStillArrives() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let feed = try await alice.events("types=transfer")
    let upload = try await alice.open("PUT", "/sessions/\(session)/files/live")
    try await upload.send(Data("first ".utf8))
    let progress = try await feed.next("transfer.progress") { $0.transferred == 6 }
    #expect(progress.size == .null && progress.state == "running")
    #expect(try !bob.names(in: "downloads").contains("live"))
    try await upload.send(Data("second".utf8))
    try await upload.finishSending()
    #expect(try await upload.response().json.items[0].size == 12)
    #expect(try await bob.settle("/transfers/\(progress.id)").size == 12)
    #expect(try bob.folder.text("downloads/live") == "first second")
  }

  @Test func aFormMakesATransferOfEachFileAndFolderAtItsTop() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let source = try await alice.makeFile("big", megabytes: 2)
    let answer = try await alice.shell(
      """
      echo one > one; curl -fsS -F 'f=@one;filename=album/a/1.txt' -F f=@one \\
        -F 'f=@big;filename=album/big' -F 'f=@/dev/null;filename=album/empty/' \\
        \(alice.api)/sessions/\(session)/transfers
      """)
    let items = try DynamicJSON(parsing: Data(answer.utf8)).items.array
    #expect(items.map { "\($0.name) \($0.kind) \($0.files)" } == ["album folder 2", "one file 1"])
    for item in items { try await bob.settle("/transfers/\(item.id)") }
    try await bob.shell(
      "cd downloads; cmp album/big \(source); cmp one album/a/1.txt; test -d album/empty")
    try await alice.waitUntilCleanedUp()
  }

  @Test func awkwardNamesAreKeptAndNothingIsReplaced() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let longest = String(repeating: "n", count: 251) + ".txt"
    let thai = String(repeating: "ก", count: 100)
    let names = [
      ("report.pdf", "report.pdf"), ("report.pdf", "report (2).pdf"), ("100%.txt", "100%.txt"),
      ("a+b #1?.txt", "a+b #1?.txt"), ("\u{E9}", "\u{E9}"), ("e\u{301}", "e\u{301}"),
      (longest, longest), (longest, longest.dropLast(8) + " (2).txt"),
      (thai + ".txt", thai.prefix(83) + ".txt"), (".earshot-x", "_.earshot-x"),
    ]
    for (index, (name, landed)) in names.enumerated() {
      let received = try await bob.settle(alice.upload("\(index)", as: name, in: session))
      #expect(received.name == name && received.path == "\(bob.downloads)/\(landed)")
    }
    #expect(try await bob.shell("ls -A downloads | wc -l; cat downloads/report.pdf") == "10\n0")

    let latin1 = try await alice.put("/sessions/\(session)/files/caf%E9", Data("x".utf8)).items[0]
    #expect(try await bob.settle("/transfers/\(latin1.id)").path == bob.downloads + "/caf\u{FFFD}")
    for name in ["..%2Fx", "%2Fetc%2Fx", "%2E%2E", "a%00b"] {
      let refusal = try await alice.request("PUT", "/sessions/\(session)/files/\(name)", "x")
      #expect(try refusal.status == 400 && refusal.json.code == "invalid_file_name")
    }
  }

  @Test func eachRecipientGetsATransferAndTwoSendersDoNotDisturbEachOther() async throws {
    let (alice, bob) = try await twoGateways()
    let carol = try await TestGateway.start("carol")
    let group = try await alice.makeGroup(with: [bob, carol])
    let uploads = try await [
      alice.open("PUT", "/sessions/\(group)/files/same.txt"),
      bob.open("PUT", "/sessions/\(group)/files/same.txt?to=carol"),
    ]
    for (upload, text) in zip(uploads, ["a", "b"]) { try await upload.send(Data(text.utf8)) }
    try await carol.wait(for: "/transfers?state=running") { $0.items.array.count == 2 }
    for upload in uploads { try await upload.finishSending() }

    let recipients = try await uploads[0].response().json.items.array.compactMap(\.peer.string)
    #expect(Set(recipients) == [bob.id, carol.id])
    try await carol.wait(for: "/transfers?state=completed") { $0.items.array.count == 2 }
    let landed = try await carol.landedNames()
    #expect(landed == ["same (2).txt", "same.txt"])
    #expect(try Set(landed.map { try carol.folder.text("downloads/\($0)") }) == ["a", "b"])
    try await bob.waitUntilCleanedUp(leaving: ["same.txt"])
    try await alice.waitUntilCleanedUp()
  }

  @Test func sendersWithOneNameGetAFolderEach() async throws {
    let bob = try await TestGateway.start("bob", options: ["--downloads-layout", "peer"])
    var paths: [DynamicJSON] = []
    var last = ""
    for _ in 1...2 {
      let sender = try await TestGateway.start("laptop")
      paths.append(
        try await bob.settle(sender.upload("x", as: "a", in: sender.pair(with: bob))).path)
      last = String(sender.id.prefix(8))
    }
    #expect(paths == ["\(bob.downloads)/laptop/a", "\(bob.downloads)/laptop (\(last))/a"])
  }

  @Test func aRepeatedKeyGetsTheFirstAnswerAcrossARestart() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let (files, transfers) = ("/sessions/\(session)/files/a", "/sessions/\(session)/transfers")
    let source = try alice.folder.write("b", "by path")
    func sendBoth() async throws -> [DynamicJSON] {
      try await [
        alice.put(files, Data("one".utf8), headers: ["Idempotency-Key": "1"]).items[0].id,
        alice.post(transfers, ["path": source], headers: ["Idempotency-Key": "2"]).items[0].id,
      ]
    }
    let first = try await sendBoth()
    try await alice.kill()
    try await alice.start()
    #expect(try await sendBoth() == first)
    for id in first { try await alice.settle("/transfers/\(id)") }
    #expect(try await bob.landedNames() == ["a", "b"])

    for (method, path) in [("PUT", files), ("POST", transfers)] {
      let other = try await alice.request(
        method, path, ["path": "/x"], headers: ["Idempotency-Key": "1"])
      #expect(try other.status == 409 && other.json.code == "idempotency_key_reused")
    }
  }

  @Test func transfersBeyondAFewWaitTheirTurnAndAreListedInOrder() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let source = try await alice.makeFile("1", megabytes: 8)
    try await alice.shell("for n in {2..6}; do cp \(source) $n; done")
    try await alice.host.wire.shape(megabitsPerSecond: 4)
    for number in 1...6 { _ = try await alice.send(path: alice.folder["\(number)"], in: session) }
    try await alice.wait(for: "/transfers?state=running") { $0.items.array.count == 4 }
    let queued = try await alice.list("/transfers?state=queued&session=\(session)")
    try #require(queued.map(\.name) == ["5", "6"])
    let page = try await alice.get("/transfers?limit=2&before=\(queued[0].id)")
    #expect(page.items.array.map(\.name) == ["3", "4"] && page.more == true)
    try await alice.host.wire.removeShaping()
    try await bob.waitUntilCleanedUp(leaving: ["1", "2", "3", "4", "5", "6"])
  }

  @Test func uploadsThatWaitForTheirClientsMakeWayForAFileThatIsReady() async throws {
    let (alice, bob, session) = try await pairedGateways()
    var uploads: [TestExchange] = []
    for number in 1...4 {
      uploads.append(try await alice.open("PUT", "/sessions/\(session)/files/\(number)"))
      try await uploads[number - 1].send(Data("x".utf8))
    }
    try await alice.wait(for: "/transfers?state=running") { $0.items.array.count == 4 }
    try await bob.settle(alice.upload("hi", as: "ready", in: session))
    for upload in uploads {
      try await upload.send(Data("y".utf8))
      try await upload.finishSending()
    }
    try await bob.waitUntilCleanedUp(leaving: ["1", "2", "3", "4", "ready"])
    #expect(try await bob.shell("cat downloads/[1-4]") == "xyxyxyxy")
  }
}
