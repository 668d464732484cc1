import Foundation
import TestSupport
import Testing

/// Each mistake gets a 4xx whose detail names it. A test tries many on one gateway.
@Suite(.endToEnd) struct BadInputTests {
  private let unknown = String(repeating: "a", count: 26)

  private func loneGateway() async throws -> TestGateway {
    try await TestGateway.start("alice", on: TestHost.start(.unplugged))
  }

  private func text(_ count: Int) -> String { String(repeating: "x", count: count) }

  @Test func malformedJSONAndWrongTypesChangeNothing() async throws {
    let alice = try await loneGateway()
    let before = try await alice.get("/self")
    for (body, cause) in [
      ("", "JSON"), ("{", "JSON"), ("name=bob", "JSON"), (#"{"name":"a"} x"#, "JSON"),
      (#"{"name":"a","name":"b"}"#, "name"), (#"{"name":"\ud800"}"#, "JSON"), ("[]", "object"),
      (#"{"name":7}"#, "name"), (#"{"name":"a","advertising":"no"}"#, "advertising"),
      (#"{"info":{"a":1}}"#, "info"), (#"{"accept":"never"}"#, "trusted"),
      (#"{"nmae":"a"}"#, "nmae"),
      (String(repeating: "[", count: 33) + String(repeating: "]", count: 33), "32"),
    ] {
      try await alice.refuses("PATCH /self", body, 400, naming: cause)
    }
    try await alice.refuses("POST /invitations", "{}", 400, naming: "peer")
    #expect(try await alice.get("/self") == before)
  }

  @Test func jsonIsReadAsPeopleSendIt() async throws {
    let alice = try await loneGateway()
    try await alice.host.curl("-X", "PATCH", "-d", #"{"name":"a+b 100%"}"#, "\(alice.api)/self")
    #expect(try await alice.get("/self").name == "a+b 100%")
    let saved = Data("\u{FEFF}{\r\n  \"name\": \"Zoë\"\r\n}\r\n".utf8)
    #expect(try await alice.client.request("PATCH", "/api/v1/self", body: saved).json.name == "Zoë")
    #expect(try await alice.host.curl("-X", "POST", "\(alice.api)/sessions").json.kind == "group")
  }

  @Test func unknownIDsAndRoutesAreNamed() async throws {
    let alice = try await loneGateway()
    for id in [unknown, "nonsense"] {
      for request in [
        "GET /peers/ID", "DELETE /peers/ID", "GET /invitations/ID", "POST /invitations/ID/accept",
        "POST /invitations/ID/decline", "POST /invitations/ID/block", "POST /invitations/ID/cancel",
        "GET /sessions/ID", "POST /sessions/ID/leave", "DELETE /sessions/ID",
        "GET /sessions/ID/messages", "GET /messages/ID", "GET /sessions?after=ID",
        "GET /streams/ID", "GET /streams/ID/content", "POST /streams/ID/cancel",
        "GET /sessions/ID/streams/log", "PUT /sessions/ID/streams/log", "GET /ID",
      ] {
        try await alice.refuses(request.replacing("ID", with: id), nil, 404, naming: id)
      }
      try await alice.refuses("POST /sessions/\(id)/messages", #"{"text":"a"}"#, 404, naming: id)
      try await alice.refuses("POST /invitations", #"{"peer":"\#(id)"}"#, 404, naming: id)
    }
    try await alice.refuses("DELETE /self", nil, 405, naming: "PATCH")
  }

  @Test func badQueryValuesAreNamed() async throws {
    let alice = try await loneGateway()
    for (target, name) in [
      ("/peers?limit=0", "limit"), ("/sessions?limit=1001", "limit"), ("/streams?limit=x", "limit"),
      ("/peers?limit=99999999999999999999", "limit"), ("/peers?after=a&before=b", "before"),
      ("/invitations?state=open", "pending"), ("/invitations/\(unknown)?wait=-1", "wait"),
      ("/messages/\(unknown)?wait=nan", "wait"), ("/messages/\(unknown)?wait=1e99", "wait"),
      ("/events?types=chat", "types"), ("/events?session=1", "session"),
    ] {
      try await alice.refuses("GET \(target)", nil, 400, naming: name)
    }
  }

  @Test func settingsPastALimitAreRefused() async throws {
    let alice = try await loneGateway()
    let manyPairs = (1...4).map { #""k\#($0)":"\#(text(200))""# }.joined(separator: ",")
    for (body, cause) in [
      (#"{"name":""}"#, "63"), (#"{"name":"\#(text(64))"}"#, "63"),
      (#"{"name":"a\nb"}"#, "control"),
      (#"{"info":{"k":"\#(text(249))"}}"#, "250"), (#"{"info":{\#(manyPairs)}}"#, "800"),
      (#"{"info":{"a=b":""}}"#, "="),
    ] {
      try await alice.refuses("PATCH /self", body, 400, naming: cause)
    }
    try await alice.refuses("PATCH /self", text((8 << 20) + 1), 413, naming: "\(8 << 20)")
    try await alice.refuses("POST /peers", #"{"address":"host:99999"}"#, 400, naming: "host:99999")
    try await alice.patch("/self", ["name": text(63), "info": ["k": text(248)]])
  }

  @Test func invitationsAndMessagesPastALimitAreRefused() async throws {
    let (alice, bob, session) = try await pairedGateways()
    for (field, status, cause) in [
      (#""timeout":0"#, 400, "timeout"), (#""timeout":86401"#, 400, "timeout"),
      (#""context":"\#(text(4097))""#, 413, "context"), (#""contextData":"%""#, 400, "base64"),
    ] {
      try await alice.refuses(
        "POST /invitations", #"{"peer":"\#(bob.id)",\#(field)}"#, status, naming: cause)
    }
    for (body, status, cause) in [
      ("{}", 400, "text"), (#"{"text":"a","data":"YQ=="}"#, 400, "data"),
      (#"{"text":"a","mode":"fast"}"#, 400, "unreliable"), (#"{"text":"a","to":"bob"}"#, 400, "to"),
      (#"{"text":"\#(text((1 << 20) + 1))"}"#, 413, "\(1 << 20)"),
      (#"{"text":"\#(text(1101))","mode":"unreliable"}"#, 413, "1100"),
    ] {
      try await alice.refuses("POST /sessions/\(session)/messages", body, status, naming: cause)
    }
    try await alice.refuses("PUT /sessions/\(session)/streams/log?too=bob", "a", 400, naming: "too")
    #expect(try await alice.texts(in: session).isEmpty)
  }
}

extension TestGateway {
  fileprivate func refuses(
    _ request: String, _ body: String?, _ status: Int, naming cause: String,
    at caller: SourceLocation = #_sourceLocation
  ) async throws {
    let words = request.split(separator: " ").map(String.init)
    let answer = try await client.request(
      words[0], "/api/v1" + words[1], body: body.map { Data($0.utf8) })
    let problem = try answer.json
    let isRight =
      answer.status == status && problem.status == status && problem.code.string != nil
      && answer.headers["content-type"] == "application/problem+json"
      && problem.detail.description.contains(cause)
    #expect(
      isRight, "\(request) \(body?.prefix(80) ?? "") gave \(answer.text.prefix(300))",
      sourceLocation: caller)
  }
}
