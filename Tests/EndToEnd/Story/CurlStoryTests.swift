import Foundation
import TestSupport
import Testing

/// The main job, as someone with nothing but curl does it.
@Suite(.endToEnd) struct CurlStoryTests {
  enum Setting: CaseIterable {
    case twoHosts, oneHost, loopbackAlone, linkLocalAlone

    func hosts() async throws -> (TestHost, TestHost) {
      switch self {
      case .twoHosts: return try await (.start(), .start())
      case .linkLocalAlone: return try await (.start(.linkLocalOnly), .start(.linkLocalOnly))
      case .oneHost, .loopbackAlone:
        let host = try await TestHost.start(self == .oneHost ? .lan : .unplugged)
        return (host, host)
      }
    }
  }

  @Test(arguments: Setting.allCases)
  func twoGatewaysMeetChatPassAFileAndPart(on setting: Setting) async throws {
    let (here, there) = try await setting.hosts()
    let alice = try await TestGateway.start("alice", on: here)
    let bob = try await TestGateway.start("bob", on: there)
    let bobsFeed = try await there.launch(["curl", "-sSN", "\(bob.api)/events"])
    try await bobsFeed.waitForOutput("event: ready")

    for (gateway, other) in [(alice, "bob"), (bob, "alice")] {
      try await eventually("\(gateway.name) finds \(other) and nobody else") {
        try await gateway.host.curl("\(gateway.api)/peers").json.items.array.map(\.name)
          == [other.asJSON]
      }
    }

    let invitation = try await here.curl(
      "\(alice.api)/invitations", "-d", #"{"peer": "bob", "timeout": 120}"#
    ).json
    try await bobsFeed.waitForOutput("event: invitation.received")
    let prompts = try await there.curl("\(bob.api)/invitations?state=pending").json.items
    #expect(prompts.array.map(\.id) == [invitation.id])
    try await there.curl("-X", "POST", "\(bob.api)/invitations/\(invitation.id)/accept")
    let answer = try await here.curl("\(alice.api)/invitations/\(invitation.id)?wait=40").json
    try #require(answer.state == "accepted")
    let session = "sessions/\(answer.session)"
    try await bobsFeed.waitForOutput("event: session.opened")

    for (speaker, listener, text) in [(alice, bob, "Hello"), (bob, alice, "你好 👋")] {
      let sent = try await speaker.host.curl(
        "\(speaker.api)/\(session)/messages", "-d", #"{"text": "\#(text)"}"#
      ).json
      let settled = try await speaker.host.curl("\(speaker.api)/messages/\(sent.id)?wait=40").json
      #expect(settled.delivery == [listener.id: "delivered"])
    }
    for gateway in [alice, bob] {
      let history = try await gateway.host.curl("\(gateway.api)/\(session)/messages").json.items
      #expect(history.array.map(\.text) == ["Hello", "你好 👋"])
      #expect(history.array.map(\.from.string) == [alice.id, bob.id])
    }

    var random = SeededRandom(seed: 1)
    let photo = random.data(count: 3_000_001)
    try here.folder.write("photo.jpg", photo)
    let transfer = try await here.curl("-T", "photo.jpg", "\(alice.api)/\(session)/files/")
      .json.items[0]
    let sent = try await here.curl("\(alice.api)/transfers/\(transfer.id)?wait=40").json
    try #require(sent.state == "completed")
    #expect(try await here.run(["sha256sum", "photo.jpg"]).output == "\(sent.sha256)  photo.jpg")
    #expect(try bob.folder.read("downloads/photo.jpg") == photo)
    #expect(try await there.curl("\(bob.api)/transfers/\(transfer.id)/content").bytes == photo)

    try await here.curl("-X", "POST", "\(alice.api)/\(session)/leave")
    try await bobsFeed.waitForOutput("event: session.ended")
    let ended = try await there.curl("\(bob.api)/\(session)").json
    #expect(ended.state == "ended")
    #expect(ended.endedBy == alice.id)

    try await alice.stop()
    try await bobsFeed.waitForOutput("event: peer.lost")
    try await bob.stop()
  }
}
