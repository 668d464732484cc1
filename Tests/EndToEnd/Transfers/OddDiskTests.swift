import Foundation
import TestSupport
import Testing

/// Downloads folders on disks like NFS, FUSE and FAT, whose answers a `Tripwire` imitates.
@Suite(.endToEnd) struct OddDiskTests {
  @Test(arguments: [[], ["noreplace"], ["noreplace", "links"]])
  func aNameThatIsTakenJustBeforeTheMoveIsNeverReplaced(lacking: [String]) async throws {
    let bob = try await Tripwire(in: "bob", lacking: lacking).gateway
    let alice = try await TestGateway.start("alice")
    let session = try await alice.pair(with: bob)
    try alice.folder.write("contested/inner", "folder")
    for (isFolder, file) in [(false, "contested (2)"), (true, "contested (2)/inner")] {
      let landed = try await bob.settle(
        isFolder
          ? alice.send(path: alice.folder["contested"], in: session)
          : alice.upload("file", as: "contested", in: session))
      #expect(landed.path == bob.downloads + "/contested (2)")
      #expect(try bob.folder.text("downloads/\(file)") == (isFolder ? "folder" : "file"))
      #expect(try bob.folder.text("downloads/contested") == "")
      #expect(try bob.names() == ["contested", "contested (2)"])
      try await bob.shell("rm -rf downloads/*")
    }
  }

  @Test func namesThatTheDiskRefusesAreChangedAndNoneIsLost() async throws {
    let bob = try await Tripwire(in: "bob", lacking: ["colons", "links"]).gateway
    let alice = try await TestGateway.start("alice")
    let session = try await alice.pair(with: bob)
    let file = try await bob.settle(alice.upload("1", as: "10:30.txt", in: session))
    #expect(file.name == "10:30.txt" && file.path == bob.downloads + "/10_30.txt")

    try alice.folder.write("a:b/c:d/e:f", "2")
    try alice.folder.write("a:b/c:d/e_f", "3")
    let folder = try await bob.settle(alice.send(path: alice.folder["a:b"], in: session))
    #expect(folder.path == bob.downloads + "/a_b")
    let names = try bob.names(in: "downloads/a_b/c_d")
    #expect(names == ["e_f", "e_f (2)"])
    #expect(try Set(names.map { try bob.folder.text("downloads/a_b/c_d/\($0)") }) == ["2", "3"])
  }
}
