import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct ConventionTests {
  @Test func listsPageInBothDirections() async throws {
    let alice = try await TestGateway.start("alice", on: TestHost.start(.unplugged))
    var ids: [DynamicJSON] = []
    for name in ["a", "b", "c"] { ids.append(try await alice.post("/sessions", ["name": name]).id) }
    for (query, names, more) in [
      ("limit=2", "ab", true), ("after=\(ids[1])", "c", false), ("before=end&limit=2", "bc", true),
      ("before=\(ids[2])&limit=2", "ab", false),
    ] {
      let page = try await alice.get("/sessions?\(query)")
      #expect(page.items.array.map(\.name.description).joined() == names)
      #expect(page.more.bool == more)
    }
  }

  @Test func waitingEndsWithTheAnswerOrTheTime() async throws {
    let (alice, bob) = try await twoGateways()
    let path = "/invitations/\(try await alice.invite(bob).id)"
    #expect(try await alice.get(path + "?wait=0.05").state == "pending")
    let waiting = try await alice.open("GET", path + "?wait=600")
    try await bob.post(path + "/accept")
    #expect(try await waiting.response().json.state == "accepted")
  }

  @Test func aRepeatedKeySendsNothingAgain() async throws {
    let (alice, bob, session) = try await pairedGateways()
    func send(_ json: String) async throws -> TestResponse {
      try await alice.client.request(
        "POST", "/api/v1/sessions/\(session)/messages", headers: ["Idempotency-Key": "k"],
        body: Data(json.utf8))
    }
    let first = try await send(#"{"text":"once"}"#)
    #expect(first.status == 201)
    #expect(try first.headers["location"] == "/api/v1/messages/\(first.json.id)")
    try await bob.hear("once", in: session)

    try await alice.restart()
    let again = try await send(#"{ "text": "once" }"#)
    #expect(again.status == 201)
    #expect(try again.json.id == first.json.id)
    #expect(try await send(#"{"text":"other"}"#).status == 409)
    #expect(try await alice.texts(in: session) == ["once"])
  }

  @Test func metricsCountWhatHappens() async throws {
    let (alice, bob, session) = try await pairedGateways()
    try await alice.chat(with: bob, in: session)
    let lines = try await alice.client.request("GET", "/metrics").text.split(separator: "\n")
    #expect(lines.contains(#"earshot_peers{state="connected"} 1"#))
    #expect(lines.contains(#"earshot_events_total{name="message.received"} 1"#))
  }

  @Test func aStreamFlowsFromCurlToCurl() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let path = "/sessions/\(session)/streams/count"
    let reader = try await bob.host.launch(
      TestHost.bash("curl -sSfN '\(bob.api)\(path)?wait=600' | sha256sum"))
    let written = try await alice.host.shell("seq 500000 | curl -sSf -T - '\(alice.api)\(path)'")
    #expect(try written.json.state == "closed")
    #expect(try await reader.wait().output == alice.host.shell("seq 500000 | sha256sum").output)
  }

  @Test func aStreamWhoseWriterBreaksOffBreaksOffForItsReader() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let path = "/sessions/\(session)/streams/log"
    let writer = try await alice.open("PUT", path)
    try await writer.send(Data("start".utf8))
    let reader = try await bob.open("GET", path + "?wait=600")
    #expect(try await reader.read() == Data("start".utf8))
    writer.hangUp()
    await #expect(throws: TestFailure.self) { try await reader.response() }
  }

  @Test func aStreamsReaderWaitsForTheWriterUnlessToldNotTo() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let path = "/sessions/\(session)/streams/late"
    let reader = try await bob.open("GET", path)
    #expect(try await bob.request("GET", path + "?wait=0").json.code == "unknown_stream")
    try await alice.put(path, Data("Hello".utf8))
    #expect(try await reader.response().text == "Hello")
  }

  @Test func sessionsAreListedByState() async throws {
    let alice = try await TestGateway.start("alice", on: TestHost.start(.unplugged))
    let (open, ended) = (try await alice.post("/sessions").id, try await alice.post("/sessions").id)
    try await alice.post("/sessions/\(ended)/leave")
    #expect(try await alice.list("/sessions?state=open").map(\.id) == [open])
    #expect(try await alice.list("/sessions?state=ended").map(\.id) == [ended])
  }

  @Test func aListIgnoresAParameterThatItDoesNotKnow() async throws {
    let alice = try await TestGateway.start("alice", on: TestHost.start(.unplugged))
    let group = try await alice.post("/sessions", ["name": "Team"])
    #expect(try await alice.list("/sessions?stat=ended") == [group])
  }

  @Test func headTellsTheWholeSizeWhateverRangeItNames() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let transfer = try await alice.upload("0123456789", as: "digits", in: session)
    try await bob.settle(transfer)
    for range in ["bytes=2-4", "bytes=10-"] {
      let head = try await bob.request("HEAD", transfer + "/content", headers: ["Range": range])
      #expect(head.status == 200 && head.headers["content-length"] == "10")
    }
  }
}
