import EarshotCrypto
import EarshotModels
import EarshotRuntime
import Foundation
import TestSupport
import Testing

@Suite @Network struct SymlinkAndHoleTests {
  private let inside = [
    "tree/here": ".", "tree/sub/up": "../file", "tree/sub/dangling": "./no/such",
  ]
  /// `here/..` looks as if it stayed inside, but `here` is the folder itself.
  private let outside = [
    "tree/absolute": "/etc", "tree/sub/out": "../../x", "tree/trick": "here/..",
    "tree/viaOut": "sub/out/../file", "tree/viaNothing": "none/../file",
    "tree/loop": "loop/../file",
  ]

  private func makeLinks(_ links: [String: String], in backup: Backup) throws {
    try backup.write(["tree/file": "text", "tree/sub/file": "text"])
    for (path, target) in links { symlink(target, backup.world.folder[path]) }
  }

  private func links(in backup: Backup) throws -> [String: String] {
    try backup.copies.filter { $0.value.hasPrefix("-> ") }.mapValues { String($0.dropFirst(3)) }
  }

  @Test func onlySymlinksThatStayInsideArrive() async throws {
    try await Backup.run { backup in
      try makeLinks(inside.merging(outside) { $1 }, in: backup)
      let sent = try await backup.send(updating: false)
      #expect(try links(in: backup) == inside && sent.files == 2)
      #expect(Set(sent.skipped.map { "tree/" + $0.path }) == Set(outside.keys))
    }
  }

  @Test(arguments: [
    ("deep/../file", "file"), ("deep/..", "."), ("./deep/er/../../../file", "../file"),
    ("../sub/deep/../none", "none"), ("../short/../file", "deep/file"),
  ])
  func aTargetThatTurnsBackArrivesWithoutTheDetour(target: String, plain: String) async throws {
    try await Backup.run { backup in
      try backup.write(["tree/sub/deep/er/file": "text"])
      try makeLinks(["tree/short": "sub/deep/er", "tree/sub/link": target], in: backup)
      let sent = try await backup.send()
      #expect(try links(in: backup)["tree/sub/link"] == plain && sent.skipped.isEmpty)
      #expect(try await backup.send().replaced == 0)
    }
  }

  @Test(arguments: [true, false])
  func aPeerThatTakesNoSymlinksGetsTheRestAndBothEndsListThem(isLinked: Bool) async throws {
    try await Backup.run { backup in
      try makeLinks(inside, in: backup)
      backup.bob.transport.capabilities = []
      if !isLinked { await backup.world.cut(backup.alice, backup.bob) }
      let id = try #require(await backup.alice.send("tree", in: backup.pair))
      try await backup.world.heal()
      let received = try await backup.finish(id)
      #expect(Set(received.skipped.map { "tree/" + $0.path }) == Set(inside.keys))
      #expect(try backup.alice[id]?.skipped == received.skipped && backup.copies.count == 2)
    }
  }

  @Test func anUpdateReplacesASymlinkAndWritesThroughNone() async throws {
    try await Backup.run { backup in
      let (folder, elsewhere) = (backup.world.folder, backup.world.folder["elsewhere"])
      try makeLinks(["tree/link": "file", "tree/turns": "sub"], in: backup)
      try await backup.send()
      // Bob has put links that lead out in the place of a folder and of a file.
      try backup.write(["elsewhere/file": "text"])
      for (path, target) in ["tree/sub": elsewhere, "tree/file": elsewhere + "/file"] {
        try FileManager.default.removeItem(atPath: backup[copy: path])
        symlink(target, backup[copy: path])
      }
      for path in ["tree/link", "tree/turns"] { unlink(folder[path]) }
      symlink("sub", folder["tree/link"])
      try backup.write(["tree/file": "new", "tree/sub/file": "new", "tree/turns/file": "new"])
      try await backup.send()
      #expect(try BackupLedger.contents(of: elsewhere) == ["file": "text"])
      #expect(
        try backup.copies.filter { $0.value == "new" }.keys.sorted() == [
          "tree/file (2)", "tree/sub (2)/file", "tree/turns (2)/file",
        ])
      #expect(
        try links(in: backup)["tree/link"] == "sub" && backup.versions == ["tree/link=-> file"])
    }
  }

  /// Holes at both ends and in the middle, and more of them than the sender's window holds.
  private func makeImage(in backup: Backup) throws -> Data {
    let file = try FileHandle(forUpdating: URL(filePath: backup.world.folder.write("image", "")))
    for offset in [5_000_000, 30_000_001] as [UInt64] {
      try file.seek(toOffset: offset)
      try file.write(contentsOf: backup.world.randomBytes(300_000))
    }
    try file.truncate(atOffset: 40_000_000)
    return try backup.world.folder.read("image")
  }

  @Test(arguments: ["whole", "cut", "old"])
  func holesCostNoTrafficAndNoRoom(way: String) async throws {
    try await Backup.run { backup in
      let image = try makeImage(in: backup)
      if way == "old" { backup.bob.transport.capabilities = [] }
      let id = try #require(await backup.alice.send("image", in: backup.pair))
      let bytes = try await backup.traffic {
        if way == "cut" {
          try await backup.world.cut(backup.alice, backup.bob, once: id, has: 20_000_000)
        }
        try await backup.world.heal()
        #expect(try await backup.finish(id).sha256 == SHA256.digest(Array(image)).hex)
      }
      #expect(backup.bob.received("image") == image)
      let room = status(of: backup[copy: "image"]).st_blocks * 512
      #expect(way == "old" ? bytes > image.count : max(bytes, room) < 1_000_000)
    }
  }
}
