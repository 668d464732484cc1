import EarshotFiles
import EarshotModels
import EarshotRuntime
import Foundation
import TestSupport
import Testing

@testable import EarshotEngine

@Suite @Network struct UpdateTests {
  private let large = String(repeating: "x", count: 100_000)

  @Test(arguments: [false, true])
  func onlyNewAndChangedFilesGoAndNothingIsDeleted(isFirstAnUpdate: Bool) async throws {
    try await Backup.run { [large] backup in
      try backup.write(["tree/same": large, "tree/sub/edited": "old", "tree/deleted": "stays"])
      let first = try await backup.send(updating: isFirstAnUpdate)
      #expect(first.counts == (isFirstAnUpdate ? [3, 0, 0, 0] : [3, nil, nil, nil]))

      try backup.write(["tree/sub/edited": "newer", "tree/more/new": "new"])
      unlink(backup.world.folder["tree/deleted"])
      let bytes = try await backup.traffic {
        let second = try await backup.send()
        #expect(second.counts == [3, 1, 1, 0] && second.path == first.path)
        #expect(
          [second.size, second.transferred, second.unchangedBytes] == [100_008, 100_008, 100_000])
      }
      #expect(bytes < 1000)
      #expect(
        try backup.copies == [
          "tree/same": large, "tree/sub/edited": "newer", "tree/deleted": "stays",
          "tree/more/new": "new",
        ])
      #expect(try backup.versions == ["tree/sub/edited=old"])
      #expect(try await backup.send().counts == [3, 3, 0, 0])
    }
  }

  @Test func listsOfManyThousandsAreJudgedInBatches() async throws {
    try await Backup.run { backup in
      for number in 0..<5000 { try backup.write(["tree/\(number % 7)/\(number)": "\(number)"]) }
      try await backup.send()
      for number in stride(from: 0, to: 5000, by: 4) {
        try backup.write(["tree/\(number % 7)/\(number)": "new"])
      }
      #expect(try await backup.send().counts == [5000, 3750, 1250, 0])
      #expect(try backup.copies.values.count { $0 == "new" } == 1250)
      #expect(try await backup.traffic { try await backup.send() } < 5000 * 20)
    }
  }

  /// Only a folder of many files has their statuses prefetched.
  @Test func amongManyFilesOneThatLandedBesideIsNotTakenForTheReceiversOwn() async throws {
    try await Backup.run { backup in
      for number in 0..<40 { try backup.write(["tree/\(number)": "\(number)"]) }
      try await backup.send()
      try backup.writeCopy("tree/a.txt", "own")
      try backup.write(["tree/a.txt": "new"])
      for path in [backup.world.folder["tree/a.txt"], backup[copy: "tree/a.txt"]] {
        setDate(of: path, to: 1000)
      }
      #expect(try await backup.send().counts == [41, 40, 0, 1])

      for lost in ["tree/a (2).txt", "tree/7"] { unlink(backup[copy: lost]) }
      try await backup.send()
      let copies = try backup.copies
      #expect(["a.txt", "a (2).txt", "7"].map { copies["tree/" + $0] } == ["own", "new", "7"])
    }
  }

  @Test func anEditThatKeepsTheSizeAndTheDateIsNoticed() async throws {
    try await Backup.run { backup in
      for text in ["one", "two"] {
        try backup.write(["tree/file": text])
        setDate(of: backup.world.folder["tree/file"], to: 1000)
        try await backup.send()
        #expect(try backup.copies == ["tree/file": text])
      }
    }
  }

  @Test(arguments: ["sender", "receiver"])
  func aNewDateOrModeAloneSendsNoContent(at end: String) async throws {
    try await Backup.run { [large] backup in
      try backup.write(["tree/file": large])
      let (source, copy) = (backup.world.folder["tree/file"], backup[copy: "tree/file"])
      try await backup.send()
      setDate(of: end == "sender" ? source : copy, to: 1000)
      if end == "sender" { chmod(source, 0o600) }
      let bytes = try await backup.traffic {
        let transfer = try await backup.send()
        #expect(transfer.counts == [1, 1, 0, 0])
      }
      #expect(bytes < 1000)
      #expect(status(of: copy).st_mtim.tv_sec == status(of: source).st_mtim.tv_sec)
      #expect(try status(of: copy).st_mode == status(of: source).st_mode && backup.versions.isEmpty)
    }
  }

  /// The edit keeps the size and the date, so only reading the file shows it.
  @Test func whatTheReceiverChangedStaysAndTheNewOneLandsBesideItOnce() async throws {
    try await Backup.run { backup in
      try backup.write(["tree/a.txt": "one"])
      setDate(of: backup.world.folder["tree/a.txt"], to: 1000)
      try await backup.send()
      try backup.writeCopy("tree/a.txt", "own")
      setDate(of: backup[copy: "tree/a.txt"], to: 1000)
      try backup.writeCopy("tree/b.txt", "own too")
      try backup.write(["tree/a.txt": "two", "tree/b.txt": "b"])
      #expect(try await backup.send().counts == [2, 0, 0, 2])

      try backup.write(["tree/a.txt": "three"])
      #expect(try await backup.send().counts == [2, 1, 1, 0])
      #expect(
        try backup.copies == [
          "tree/a.txt": "own", "tree/a (2).txt": "three", "tree/b.txt": "own too",
          "tree/b (2).txt": "b",
        ])

      // Bob settles it in favour of Alice's.
      rename(backup[copy: "tree/a (2).txt"], backup[copy: "tree/a.txt"])
      try backup.write(["tree/a.txt": "four"])
      #expect(try await backup.send().counts == [2, 1, 1, 0])
      #expect(try backup.copies["tree/a.txt"] == "four" && backup.copies.count == 3)
    }
  }

  @Test(arguments: ["tree/sub/file", "tree/sub", "tree"])
  func whatTheReceiverLostIsSentAgain(lost: String) async throws {
    try await Backup.run { backup in
      try backup.write(["tree/sub/file": "text", "tree/other": "other"])
      try await backup.send()
      try FileManager.default.removeItem(atPath: backup[copy: lost])
      #expect(try await backup.send().counts == [2, lost == "tree" ? 0 : 1, 0, 0])
      #expect(try backup.copies == ["tree/sub/file": "text", "tree/other": "other"])
    }
  }

  @Test func aSingleFileIsUpdatedAndKeepsItsDigest() async throws {
    try await Backup.run { backup in
      try backup.write(["a.txt": "one"])
      let first = try await backup.send("a.txt", updating: false)
      let same = try await backup.send("a.txt")
      #expect(same.counts == [1, 1, 0, 0] && same.sha256 == first.sha256 && same.sha256 != nil)

      try backup.write(["a.txt": "abc"])
      let changed = try await backup.send("a.txt")
      #expect(changed.counts == [1, 0, 1, 0] && changed.sha256?.hasPrefix("ba7816bf") == true)
      #expect(try await backup.send("a.txt").sha256 == changed.sha256)

      try backup.writeCopy("a.txt", "own")
      for text in ["two", "three"] {
        try backup.write(["a.txt": text])
        #expect(try await backup.send("a.txt").path == backup[copy: "a (2).txt"])
      }
      #expect(try backup.copies == ["a.txt": "own", "a (2).txt": "three"])
      #expect(try backup.versions == ["a (2).txt=two", "a.txt=one"])
    }
  }

  /// Carol's has the very content that Alice's had, in the place where Alice's was.
  @Test(arguments: ["file", "tree/file"])
  func whatAnotherPeerSentIsNeverReplaced(path: String) async throws {
    try await World.run(peers: 3) { world in
      let bob = world.peers[0]
      var senders: [Backup] = []
      for peer in world.peers.dropFirst() {
        try await world.bring(bob, into: nil, by: peer)
        senders.append(
          Backup(world: world, alice: peer, bob: bob, pair: try #require(peer.pair(with: bob))))
      }
      let (alices, carols, name) = (senders[0], senders[1], String(path.prefix(4)))
      try alices.write([path: "same"])
      try await alices.send(name)
      try FileManager.default.removeItem(atPath: alices[copy: name])
      try await carols.send(name)
      try alices.write([path: "new"])
      #expect(try await alices.send(name).path == alices[copy: name + " (2)"])
      #expect(try alices.copies[path] == "same" && alices.versions.isEmpty)
    }
  }

  @Test(arguments: [true, false])
  func aFolderThatWasPutInItsPlaceIsUpdatedOnlyIfItIsACopy(isCopy: Bool) async throws {
    try await Backup.run { backup in
      try backup.write(["tree/a": "a", "tree/b": "b"])
      try await backup.send()
      rename(backup[copy: "tree"], backup[copy: ".away"])
      mkdir(backup[copy: "tree"], 0o755)
      try backup.writeCopy("tree/a", "a")
      try backup.writeCopy("tree/b", isCopy ? "b" : "own")
      try backup.writeCopy("tree/c", "own")
      #expect(try await backup.send().path == backup[copy: isCopy ? "tree" : "tree (2)"])
    }
  }

  @Test func aFolderIsNeverTakenForAnotherWhoseNameAStricterDiskWouldGiveIt() async throws {
    try await Backup.run { backup in
      var files = [
        "tree/a_b/f": "same", "tree/_/f": "same", "tree/x": "file", "tree/x (2)/f": "same",
      ]
      try backup.write(files)
      try await backup.send()
      unlink(backup.world.folder["tree/x"])
      try backup.write(["tree/a:b/f": "same", "tree/猫/f": "same", "tree/x/f": "same"])
      for path in ["tree/a:b/f", "tree/猫/f", "tree/x (3)/f"] { files[path] = "same" }
      #expect(try await backup.send().counts == [6, 3, 0, 0])
      try FileManager.default.removeItem(atPath: backup[copy: "tree/猫"])
      #expect(try await backup.send().counts == [6, 5, 0, 0])
      #expect(try backup.copies == files)
    }
  }

  @Test func anOlderFileOfTheSameSizeAndDateInAFolderBesideIsNotTakenForTheLatest() async throws {
    try await Backup.run { backup in
      @Network func send(_ text: String) async throws {
        try backup.write(["tree/sub/deep/file": text])
        utimes(backup.world.folder["tree/sub/deep/file"], [timeval(), timeval()])
        try await backup.send()
      }
      @Network func putFileInPlaceOfFolder() throws {
        try FileManager.default.removeItem(atPath: backup[copy: "tree/sub"])
        try backup.writeCopy("tree/sub", "Bob's")
      }
      try await send("one")
      try putFileInPlaceOfFolder()
      try await send("two")
      unlink(backup[copy: "tree/sub"])
      try await send("six")
      try putFileInPlaceOfFolder()
      try await backup.send()
      #expect(
        try backup.copies == [
          "tree/sub": "Bob's", "tree/sub (2)/deep/file": "two", "tree/sub (2)/deep/file (2)": "six",
        ])
      for _ in 0..<2 { #expect(try await backup.send().unchanged == 1) }
    }
  }

  @Test func foldersKeepTheirDatesAndANewOneItsMode() async throws {
    try await Backup.run { backup in
      let folders = ["tree/a/b", "tree/a", "tree"]
      try backup.write(["tree/a/b/file": "one"])
      for folder in folders { setDate(of: backup.world.folder[folder], to: 1000) }
      try await backup.send()
      chmod(backup[copy: "tree/a"], 0o770)
      // In place, which moves no date of a folder at the sender.
      try Data("two".utf8).write(to: URL(filePath: backup.world.folder["tree/a/b/file"]))
      try await backup.send()
      #expect(folders.map { status(of: backup[copy: $0]).st_mtim.tv_sec } == [1000, 1000, 1000])

      try backup.write(["tree/a/private/inner/key": "secret"])
      chmod(backup.world.folder["tree/a/private"], 0o700)
      try await backup.send()
      #expect(
        ["tree/a", "tree/a/private"].map { status(of: backup[copy: $0]).st_mode & 0o777 } == [
          0o770, 0o700,
        ])
    }
  }

  @Test func updatesOfOneNameLandInTheOrderInWhichTheyWereSent() async throws {
    try await Backup.run { backup in
      await backup.world.cut(backup.alice, backup.bob)
      var ids: [TransferID] = []
      for (number, count) in [900_000, 500_000, 10].enumerated() {
        try backup.write(["\(number)/file": String(repeating: "x", count: count)])
        ids.append(
          try #require(
            await backup.alice.send("\(number)/file", in: backup.pair, updating: number > 0)))
      }
      await backup.world.link(backup.alice, backup.bob)
      for id in ids { try await backup.finish(id) }
      #expect(try backup.copies.mapValues(\.count) == ["file": 10] && backup.versions.count == 2)
    }
  }

  @Test func aPausedUpdateStartsOverIfAnotherHasLandedMeanwhile() async throws {
    try await Backup.run { [large] backup in
      let (world, alice) = (backup.world, backup.alice)
      let names = (0..<8).map { "tree/\($0)" }
      @Network func writeAll(_ mark: String) throws {
        for name in names { try backup.write([name: large + mark]) }
      }
      try writeAll("")
      try await backup.send()
      try writeAll("stale")
      let paused = try #require(await alice.send("tree", in: backup.pair, updating: true))
      try await world.cut(alice, backup.bob, once: paused, has: 200_000)
      await alice.request { try await $0.transfers.setPaused(true, paused.rawValue) }
      await world.link(alice, backup.bob)
      try writeAll("newer")
      try await backup.send()
      await alice.request { try await $0.transfers.setPaused(false, paused.rawValue) }
      #expect(try await backup.finish(paused).counts == [8, 8, 0, 0])
      #expect(try backup.copies.values.allSatisfy { $0.hasSuffix("newer") })
    }
  }

  @Test func aPeerThatIsTooOldIsRefusedAtOnceOrWhenItIsBack() async throws {
    try await Backup.run { backup in
      let (world, alice, bob) = (backup.world, backup.alice, backup.bob)
      try backup.write(["tree/file": "text"])
      await world.cut(alice, bob)
      let queued = try #require(await alice.send("tree", in: backup.pair, updating: true))
      bob.transport.capabilities = []
      await world.link(alice, bob)
      try await world.finish(queued, at: alice)
      #expect(alice[queued]?.error?.code == "peer_too_old" && bob[queued] == nil)
      #expect(
        await alice.retry(queued).map {
          if case .failure(let refusal) = $0 { refusal.code } else { "" }
        } == "peer_too_old")
    }
  }

  @Test func versionsGoAfterThirtyDaysAndRecordsOnceTheirCopyIsLongGone() async throws {
    try await Backup.run { backup in
      for text in ["one", "two"] {
        try backup.write(["tree/file": text, "gone": text])
        for name in ["tree", "gone"] { try await backup.send(name) }
      }
      unlink(backup[copy: "gone"])
      await backup.world.cut(backup.alice, backup.bob)
      await backup.world.pass(.seconds(29 * 86_400))
      #expect(try backup.versions == ["gone=one", "tree/file=one"])
      await backup.world.pass(.seconds(3 * 86_400))
      #expect(backup.bob.names(in: backup[copy: ".earshot-versions"]).isEmpty)

      await backup.world.pass(.seconds(62 * 86_400))
      let places = try await backup.bob.context.database.read { try ReplicaTable($0).places() }
      #expect(places == [ReplicaRecord.place(of: RelativePath([FileName(fitting: "tree")]))])
    }
  }

  @Test func tidyingPassesOverWhatItCannotRemoveAndMakesNoDownloadsFolder() async throws {
    try await Backup.run { backup in
      let stuck = KeptVersions(
        downloads: "/" + String(repeating: "a", count: 300), name: FileName(fitting: "stuck"),
        deadline: .zero)
      try await backup.bob.context.database.write(stuck.insert)
      for text in ["one", "two"] {
        try backup.write(["tree/file": text])
        try await backup.send()
      }
      await backup.world.cut(backup.alice, backup.bob)
      await backup.world.pass(.seconds(32 * 86_400))
      #expect(try backup.versions.isEmpty)

      try FileManager.default.removeItem(atPath: backup.bob.downloads)
      await backup.world.pass(.seconds(2 * 86_400))
      #expect(!FileManager.default.fileExists(atPath: backup.bob.downloads))
    }
  }

  @Test func anIndexThatIsMostlyOutdatedIsWrittenAnew() async throws {
    try await Backup.run { backup in
      for round in 0..<5 {
        for number in 0..<400 { try backup.write(["tree/\(number)": "\(round)"]) }
        #expect(try await backup.send().conflicts == 0)
      }
      let count = try await backup.bob.context.database.read {
        try $0.value("SELECT index_count FROM replicas", as: Int.self)
      }
      #expect(count == 400)
      #expect(try await backup.send().counts == [400, 400, 0, 0])
    }
  }

  @Test(arguments: 0..<UInt64(6))
  func noVersionIsLostThroughRandomEditsCutsAndCrashes(seed: UInt64) async throws {
    try await Backup.run(seed: seed) { backup in
      let (world, alice, bob) = (backup.world, backup.alice, backup.bob)
      var ledger = try BackupLedger(
        source: world.folder["tree"], downloads: bob.downloads, seed: seed)
      for round in 0..<10 {
        try ledger.changeSource(times: 8)
        try ledger.changeCopy(times: 2)
        let id = try #require(await alice.send("tree", in: backup.pair, updating: true))
        for _ in 0..<Int.random(in: 0..<16, using: &ledger.random) { await world.step() }
        #expect(try ledger.faults() == [], "round \(round)")
        switch Int.random(in: 0..<3, using: &ledger.random) {
        case 0: await world.cut(alice, bob)
        case let end: try await world.crash(end == 1 ? alice : bob)
        }
        #expect(try ledger.faults() == [], "round \(round)")
        try ledger.changeSource(times: 1)
        try ledger.changeCopy(times: 1)
        try await world.heal()
        try await world.finish(id, at: alice, bob)
        #expect(try ledger.faults() == [], "round \(round)")
        try await backup.send()
        #expect(try ledger.faults() + ledger.missing() == [], "round \(round)")
        let again = try await backup.send()
        #expect(again.counts == [again.files, again.files, 0, 0], "round \(round)")
      }
    }
  }
}
