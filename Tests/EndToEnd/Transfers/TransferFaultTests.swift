import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct TransferFaultTests {
  @Test(
    arguments: [
      // The size and the date stay the same.
      ("touch -r big date; echo x | dd of=big conv=notrunc; touch -r date big", "source_changed"),
      ("rm big", "source_gone"),
    ], [false, true])
  func aSourceThatChangesOrVanishesFailsAtBothEnds(
    change: (script: String, code: String), whilePaused: Bool
  ) async throws {
    let slow = try await SlowTransfer()
    if whilePaused { try await slow.alice.post(slow.path + "/pause") }
    try await slow.alice.shell(change.script)
    try await slow.release()
    if whilePaused { try await slow.alice.post(slow.path + "/resume") }
    try await slow.expectNothingLeft("failed", code: change.code)
  }

  @Test(arguments: [("echo new > tree/b", "source_changed"), ("rm tree/b", "source_gone")])
  func oneFileThatChangesOrVanishesFailsItsWholeFolder(script: String, code: String) async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.stop()
    for name in ["a", "b", "c"] { try alice.folder.write("tree/\(name)", name) }
    let transfer = try await alice.send(path: alice.folder["tree"], in: session)
    try await alice.shell(script)
    try await bob.start()
    for end in [alice, bob] {
      let error = try await end.settle(transfer, as: "failed").error
      #expect(error.code == code && "\(error.detail)".hasPrefix("\"b\""))
      try await end.waitUntilTidy()
    }
  }

  @Test(arguments: ["chunked", "sized", "killed"])
  func anUploadThatBreaksOffIsNeverDelivered(how: String) async throws {
    let (alice, bob, session) = try await pairedGateways()
    let upload = try await alice.open(
      "PUT", "/sessions/\(session)/files/a",
      headers: how == "sized" ? ["Content-Length": "900000"] : [:])
    try await upload.send(Data("the start".utf8))
    let id = try await bob.wait(for: "/transfers") { $0.items[0].transferred.int ?? 0 > 0 }.items[0]
      .id
    if how == "killed" {
      try await alice.kill()
      try await alice.start()
    }
    upload.hangUp()
    for end in [alice, bob] {
      #expect(try await end.settle("/transfers/\(id)", as: "failed").error.code == "upload_broken")
      try await end.waitUntilTidy()
    }
  }

  @Test(.long) func aTransferThatGetsNoLinkOfItsOwnFailsWithThatCause() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.host.wire.drop(.init(matching: "tcp flags syn"))
    let transfer = try await alice.upload("x", as: "a", in: session)
    for end in [alice, bob] {
      let failed = try await end.settle(transfer, as: "failed", within: .seconds(150))
      #expect(failed.error.code == "no_transfer_link")
    }
  }

  @Test func aFormThatBreaksOffSendsNothing() async throws {
    let (alice, _, session) = try await pairedGateways()
    let upload = try await alice.open(
      "POST", "/sessions/\(session)/transfers",
      headers: ["Content-Type": "multipart/form-data; boundary=X"])
    try await upload.send(
      Data("--X\r\nContent-Disposition: form-data; filename=a\r\n\r\nthe start".utf8))
    try await eventually("it is spooled") { try !alice.names(in: "data/spool").isEmpty }
    upload.hangUp()
    try await alice.waitUntilTidy()
    #expect(try await alice.list("/transfers").isEmpty)
  }

  @Test func aSmallDiskOfItsOwnTakesWhatFitsAndKeepsItsReserve() async throws {
    let host = try await TestHost.start()
    let disk = try await host.mountDisk(megabytes: 20)
    let bob = try await TestGateway.start("bob", on: host, options: ["--downloads", disk])
    let alice = try await TestGateway.start("alice")
    let session = try await alice.pair(with: bob)
    try await bob.settle(alice.send(path: alice.makeFile("fits", megabytes: 18), in: session))

    // It would fit, but for the megabyte that is kept free. A chunked one's size shows only later.
    try await alice.shell("head -c 1500K /dev/urandom > more")
    let sized = try await alice.send(path: alice.folder["more"], in: session)
    try await alice.settle(sized, as: "failed")
    let upload = try await alice.open("PUT", "/sessions/\(session)/files/chunked")
    try await upload.send(Data("x".utf8))
    let id = try await bob.wait(for: "/transfers") { $0.items[2].transferred == 1 }.items[2].id
    try await upload.send(alice.folder.read("more"))
    for (end, transfer) in [
      (alice, sized), (bob, sized), (alice, "/transfers/\(id)"), (bob, "/transfers/\(id)"),
    ] {
      #expect(try await end.settle(transfer, as: "failed").error.code == "disk_full")
    }
    try await eventually("only the whole file is left") {
      try await bob.shell("ls -A \(disk)") == "fits"
    }
    #expect(try await bob.get("/diagnostics").checks.array.contains { $0.code == "downloads_full" })
  }

  @Test func aDiskThatAnotherProgramFillsMidwayFailsAtBothEnds() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.host.mountDisk(megabytes: 4, at: bob.downloads)
    let upload = try await alice.open("PUT", "/sessions/\(session)/files/a")
    try await upload.send(Data("x".utf8))
    let id = try await bob.wait(for: "/transfers") { $0.items[0].transferred == 1 }.items[0].id
    try await bob.host.fillDisk(at: bob.downloads)
    // So little that the receiver takes the room on trust, and the disk itself refuses.
    try await upload.send(Data(count: 100_000))
    for end in [alice, bob] {
      #expect(try await end.settle("/transfers/\(id)", as: "failed").error.code == "disk_full")
    }
    try await bob.waitUntilTidy(leaving: [".ballast"])
  }

  @Test func anUploadTooLargeForTheSpoolIsRefusedBeforeItIsSent() async throws {
    let (alice, _, session) = try await pairedGateways()
    let upload = try await alice.open(
      "PUT", "/sessions/\(session)/files/a", headers: ["Content-Length": "\(1 << 55)"])
    let refusal = try await upload.response()
    #expect(try refusal.status == 507 && refusal.json.code == "disk_full")
    #expect(try await alice.list("/transfers").isEmpty)
  }

  @Test func aReadOnlyDownloadsFolderFailsAtBothEndsAndShowsInTheDiagnostics() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.shell("mkdir -p downloads; chmod 555 downloads")
    let transfer = try await alice.send(path: alice.folder.write("a", "x"), in: session)
    for end in [alice, bob] {
      #expect(try await end.settle(transfer, as: "failed").error.code == "downloads_unwritable")
    }
    let checks = try await bob.get("/diagnostics").checks.array.filter { $0.topic == "disk" }
    #expect(checks.first?.code == "downloads_unwritable" && checks.first?.status == "error")
  }

  @Test func aDownloadsFolderThatIsDeletedMidwayFailsThatTransferAndIsMadeAgain() async throws {
    let slow = try await SlowTransfer()
    try await slow.bob.shell("rm -r downloads")
    try await slow.release()
    try await slow.expectNothingLeft("failed", code: "downloads_removed")
    try await slow.bob.settle(slow.alice.upload("x", as: "a", in: slow.session))
  }
}
