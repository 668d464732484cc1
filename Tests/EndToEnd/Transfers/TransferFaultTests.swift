import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct TransferFaultTests {
  @Test(arguments: [false, true])
  func aFileThatIsEditedOnItsWayArrivesAsItIsThen(whilePaused: Bool) async throws {
    let slow = try await SlowTransfer()
    if whilePaused { try await slow.alice.post(slow.path + "/pause") }
    // The size and the date stay the same.
    try await slow.alice.shell(
      "touch -r big date; echo x | dd of=big conv=notrunc; touch -r date big")
    try await slow.unthrottle()
    if whilePaused { try await slow.alice.post(slow.path + "/resume") }
    try await slow.expectOneExactCopy()
  }

  @Test(arguments: [false, true])
  func aFileThatVanishesFailsAtBothEnds(whilePaused: Bool) async throws {
    let slow = try await SlowTransfer()
    if whilePaused { try await slow.alice.post(slow.path + "/pause") }
    try await slow.alice.shell("rm big")
    try await slow.unthrottle()
    if whilePaused { try await slow.alice.post(slow.path + "/resume") }
    try await slow.expectNothingLeft("failed", code: "source_gone")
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
      try await end.waitUntilCleanedUp()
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
    try await alice.waitUntilCleanedUp()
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
    #expect(try await bob.shell("ls \(disk)") == "fits")
    #expect(try await bob.get("/diagnostics").checks.array.contains { $0.code == "downloads_full" })
  }

  @Test func aDiskThatAnotherProgramFillsMidwayFailsAtBothEnds() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.host.mountDisk(megabytes: 4, at: bob.downloads)
    let upload = try await alice.open("PUT", "/sessions/\(session)/files/a")
    try await upload.send(Data("x".utf8))
    let id = try await bob.wait(for: "/transfers") { $0.items[0].transferred == 1 }.items[0].id
    try await bob.host.fillDisk(at: bob.downloads)
    // Too little for the receiver to check the free space again, so the write itself fails.
    try await upload.send(Data(count: 100_000))
    for end in [alice, bob] {
      #expect(try await end.settle("/transfers/\(id)", as: "failed").error.code == "disk_full")
    }
    #expect(try bob.names(in: "downloads").filter { !$0.hasPrefix(".") }.isEmpty)
  }

  @Test(arguments: ["curl -T big", "curl -T - <big"])
  func anUploadThatIsKeptForSeveralMembersMakesWayForTheNext(upload: String) async throws {
    let alice = try await TestGateway("alice", on: .start())
    try await alice.host.mountDisk(megabytes: 40, at: alice.dataFolder)
    try await alice.start()
    var members: [TestGateway] = []
    for name in ["bob", "carol"] {
      let member = try await TestGateway(name, on: .start())
      try await member.host.mountDisk(megabytes: 1, at: member.downloads)
      try await member.start()
      members.append(member)
    }
    let group = try await alice.makeGroup(with: members)
    // A form is whole before it is offered, and so is kept when both members lack the room.
    try await alice.host.shell(
      "head -c 20M /dev/zero >big; curl -fsS -F f=@big \(alice.api)/sessions/\(group)/transfers")
    try await alice.wait(for: "/transfers") { $0.items.array.map(\.retryable) == [true, true] }

    for member in members {
      try await member.host.shell("mount -o remount,size=64m \(member.downloads)")
    }
    try await alice.host.shell(
      "\(upload) -sS --fail-with-body \(alice.api)/sessions/\(group)/files/next")
    try await alice.wait(for: "/transfers?state=completed") { $0.items.array.count == 2 }
  }

  @Test(arguments: [false, true])
  func whatHadArrivedOnAFullDiskWaitsForARetryUnlessItsRoomIsNeeded(isNeeded: Bool) async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await bob.host.mountDisk(megabytes: 32, at: bob.downloads)
    let big = try await alice.makeFile("big", megabytes: 24)
    try await alice.host.wire.shape(megabitsPerSecond: 2)
    let first = try await alice.send(path: big, in: session)
    // By then a checkpoint has been written, for which the full disk would have no room.
    try await eventually("a checkpoint is made") {
      try await bob.shell("find downloads -name ledger -size +0") != ""
    }
    try await bob.host.fillDisk(at: bob.downloads)
    try await alice.host.wire.removeShaping()
    #expect(try await alice.settle(first, as: "failed").error.code == "disk_full")
    try await bob.host.freeDisk(at: bob.downloads)
    let partial = try await bob.shell("stat -c %i downloads/.earshot-*/content")

    if isNeeded {
      // It fits beside the reserve of 1.6 MiB only on an empty disk.
      try await alice.shell("head -c 31000K /dev/urandom > other")
      try await bob.settle(alice.send(path: alice.folder["other"], in: session))
      try await bob.waitUntilCleanedUp(leaving: ["other"])
    } else {
      let retried = try await bob.settle("/transfers/\(alice.post(first + "/retry").items[0].id)")
      #expect(try await retried.sha256 == alice.sha256(big))
      #expect(try await bob.shell("stat -c %i downloads/big") == partial)
      try await bob.waitUntilCleanedUp(leaving: ["big"])
    }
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
    try await slow.unthrottle()
    try await slow.expectNothingLeft("failed", code: "downloads_removed")
    try await slow.bob.settle(slow.alice.upload("x", as: "a", in: slow.session))
  }
}
