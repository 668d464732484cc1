import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct HostedGroupTests {
  private func join(_ group: String, as pupil: TestGateway, within limit: Duration = patience)
    async throws -> DynamicJSON
  {
    try await pupil.wait(for: "/groups", within: limit) {
      $0.items.array.contains { $0.id == group }
    }
    return try await pupil.post("/groups/\(group)/join")
  }

  @Test func aClassIsListedJoinedAndRunAcrossItsHostsRestart() async throws {
    let (teacher, ann) = try await twoGateways()
    let ben = try await TestGateway.start("ben")
    let feed = try await ann.events("types=peer")
    let made = try await teacher.post(
      "/sessions", ["name": "Biology", "hosted": true, "joining": "ask", "talk": "host"])
    let (group, path) = (made.id.description, "/sessions/\(made.id)")
    #expect([made.host, made.history, made.removed] == [teacher.id.asJSON, "own", false])
    for pupil in [ann, ben] {
      let request = "/invitations/\(try await join(group, as: pupil).id)"
      let asked = try await teacher.wait(for: request) { $0.request == true }
      try await pupil.wait(for: request) { $0.code == asked.code }
      #expect(try await teacher.post(request + "/accept").state == "accepted")
      try await pupil.wait(for: path, toBe: "open")
    }
    try await eventually("the feed tells of the group") {
      feed.all("peer.updated").contains { $0.groups[0].name == "Biology" }
    }

    try await teacher.kill()
    let essay = try await ann.put(path + "/files/essay.txt", Data("Cells".utf8)).items
    #expect(essay.array.map(\.peer) == [teacher.id.asJSON])
    try await teacher.start()
    let landed = try await teacher.wait(for: "/transfers/\(essay[0].id)", toBe: "completed")
    #expect(landed.path == "\(teacher.downloads)/bob/essay.txt")

    #expect(try await ann.request("DELETE", path + "/members/ben").problem == "403 host_only")
    #expect(
      try await teacher.request("DELETE", path + "/members/eve").problem == "404 unknown_member")
    #expect(try await teacher.patch(path, ["joining": "open"]).joining == "open")
    try await teacher.delete(path + "/members/ben")
    #expect(try await ben.wait(for: path, toBe: "ended").removed == true)
    let again = try await ben.wait(for: "/invitations/\(join(group, as: ben).id)", toBe: "failed")
    #expect(again.error.code == "removed_from_group")

    try await teacher.post(path + "/leave")
    #expect(try await ann.wait(for: path, toBe: "ended").endedBy == teacher.id)
    try await ann.wait(for: "/groups") { $0.items.array.isEmpty }
  }

  @Test func whatOnlyAHostedGroupHasIsRefusedElsewhere() async throws {
    let alice = try await TestGateway.start("alice")
    let path = "/sessions/\(try await alice.post("/sessions").id)"
    let plain = try await alice.get(path)
    #expect([plain.host, plain.joining, plain.talk] == [.null, .null, .null])
    #expect(
      try await alice.request("POST", "/sessions", ["joining": "open"]).problem == "400 not_hosted")
    #expect(try await alice.request("POST", "/sessions", ["history": "all"]).status == 400)
    #expect(try await alice.request("PATCH", path, ["joining": "open"]).problem == "409 not_hosted")
    #expect(try await alice.request("PATCH", path, ["history": "shared"]).status == 400)
    #expect(try await alice.request("DELETE", path + "/members/bob").problem == "409 not_hosted")
    #expect(try await alice.request("POST", "/groups/Biology/join").problem == "404 unknown_group")
  }

  @Test func aGroupIsListedThroughARelay() async throws {
    let options = ["--relay", try await TestRelay.start().link]
    let teacher = try await TestGateway.start("teacher", on: .start(.behindNAT), options: options)
    let pupil = try await TestGateway.start("pupil", on: .start(.behindNAT), options: options)
    let group = try await teacher.post("/sessions", ["hosted": true, "joining": "open"]).id
      .description
    try await pupil.wait(for: "/invitations/\(join(group, as: pupil).id)", toBe: "accepted")
    try await teacher.chat(with: pupil, in: group)
  }

  @Test(.needsReleases, arguments: try Build.releases(named: "0.2.0"))
  func aReleaseIsRefusedFromTheNewKindsAndStaysAGoodPeer(release: Build) async throws {
    let alice = try await TestGateway.start("alice")
    let kinds: [DynamicJSON] = [["hosted": true, "joining": "open"], ["history": "shared"]]
    var groups: [DynamicJSON] = []
    for kind in kinds { groups.append(try await alice.post("/sessions", kind).id) }
    let old = try await release.startGateway("old")
    try await old.find(alice)
    try await alice.find(old)
    for group in groups {
      let sent = try await alice.post("/invitations", ["peer": old.id, "session": group])
      #expect(
        try await alice.wait(for: "/invitations/\(sent.id)", toBe: "failed").error.code
          == "peer_too_old")
    }
    #expect(try await old.list("/invitations").isEmpty)
    try await alice.chat(with: old, in: alice.makeGroup(with: [old]))
  }

  @Test(.long, .heavy)
  func thirtyPupilsFindTheirHostByMulticastAndHandIn() async throws {
    let limit = Duration.seconds(600)
    let teacher = try await TestGateway.start("teacher")
    let group = try await teacher.post(
      "/sessions", ["hosted": true, "joining": "open", "talk": "host"]
    )
    .id.description
    let path = "/sessions/\(group)"
    var pupils: [TestGateway] = []
    for number in 1...30 { pupils.append(try await .start("pupil \(number)")) }
    try await withThrowingDiscardingTaskGroup { tasks in
      for pupil in pupils { tasks.addTask { _ = try await join(group, as: pupil, within: limit) } }
    }
    for pupil in pupils {
      try await pupil.wait(for: path, within: limit) { $0.members.array.count == 30 }
    }

    let handout = try await teacher.put(path + "/files/task.txt", Data("Task".utf8)).items.array
    #expect(handout.count == 30 && Set(handout.map(\.batch)).count == 1)
    var handedIn: [DynamicJSON] = []
    for pupil in pupils {
      handedIn += try await pupil.put(path + "/files/work.txt", Data(pupil.name.utf8)).items.array
    }
    for transfer in handout + handedIn {
      try await teacher.wait(for: "/transfers/\(transfer.id)", toBe: "completed", within: limit)
    }
    for pupil in pupils {
      #expect(try await pupil.landedNames() == ["task.txt"])
      let work = teacher.pathFromOutside("downloads/\(pupil.name)/work.txt")
      #expect(try String(contentsOfFile: work, encoding: .utf8) == pupil.name)
    }
  }
}
