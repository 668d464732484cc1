import EarshotRuntime
import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct TrimmingHistoryTests {
  @Test func whatIsDeletedIsInNoFeedAndReadersAreTold() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let feed = try await bob.events()
    let start = try #require(feed.entries.first?.id)
    var messages: [DynamicJSON] = []
    for text in ["secret 1", "secret 2", "stays", "secret 3"] {
      try await alice.say(text, in: session)
      messages.append(try await bob.hear(text, in: session))
    }
    let transfer = try await alice.upload("kept", as: "secret.txt", in: session)
    try await bob.settle(transfer)

    let all = "/sessions/\(session)/messages"
    #expect(
      try await bob.request("DELETE", "\(all)?thru=\(messages[1].id)").problem
        == "400 invalid_query")
    for query in ["", "?state=running", "?state=completed&sesion=x"] {
      #expect(try await bob.request("DELETE", "/transfers" + query).problem == "400 invalid_query")
    }
    try await bob.delete("\(all)?through=\(messages[1].id)")
    try await bob.delete("/messages/\(messages[3].id)")
    try await bob.delete("/transfers?state=failed")
    #expect(try await bob.list("/transfers").count == 1)
    try await bob.delete("/transfers?state=failed,completed")
    _ = try await feed.next("session.updated") { $0.historyRevision == 3 }

    #expect(try await bob.list(all).map(\.text.description) == ["stays"])
    #expect(try await bob.request("GET", transfer).status == 404)
    let replay = try await bob.events(after: start).entries.map { "\($0.data)" }.joined()
    #expect(replay.contains("stays") && !replay.contains("secret"))
    #expect(try await bob.shell("grep -rl secret data || true") == "")
    #expect(try bob.folder.text("downloads/secret.txt") == "kept")
    #expect(try await alice.list(all).count == 4)
  }

  @Test func anEarlierTransferDoesNotPassForTheFileOfOneThatIsDeleted() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let first = try await alice.upload("1", as: "a", in: session)
    try await bob.settle(first)
    try await bob.shell("rm downloads/a")
    let second = try await alice.upload("2", as: "a", in: session)
    try await bob.settle(second)
    try await bob.delete(second)
    #expect(try await bob.request("GET", first + "/content").problem == "404 content_gone")

    try await bob.stop()
    let queued = try await alice.upload("3", as: "a", in: session)
    #expect(try await alice.request("DELETE", queued).problem == "409 transfer_unsettled")
  }

  @Test func aGuestCanNoLongerFetchWhatIsDeleted() async throws {
    let (owner, _, guest) = try await TestGuest.admitted()
    let transfer = try await owner.upload("secret", as: "secret.txt", in: guest.pair)
    let url = try await guest.download(named: "secret.txt").url.description
    #expect(try await guest.request("GET", url).text == "secret")
    try await owner.settle(transfer)
    try await guest.say("secret")
    try await owner.delete(transfer)
    try await owner.delete("/sessions/\(guest.pair)/messages")
    #expect(try await guest.request("GET", url).status == 404)
    #expect(try await !guest.request("GET", "api/state").text.contains("secret"))
    #expect(try await owner.shell("grep -rl secret data || true") == "")
  }

  @Test @Network func aPhonesOfferNoLongerNamesWhatIsDeleted() async throws {
    let both = try await BridgedPhone()
    let start = try #require(try await both.alice.events().entries.first?.id)
    try #require(await both.acceptedOffer(["secret.txt": "x"]).upload("secret.txt") == 200)
    try await both.alice.settle("/transfers/\(both.alice.list("/transfers")[0].id)")
    try #require(await both.alice.request("GET", "/invitations").text.contains("secret"))
    try await both.alice.delete("/transfers?state=completed")
    let replay = try await both.alice.events(after: start).entries.map { "\($0.data)" }.joined()
    let listed = try await both.alice.request("GET", "/invitations").text
    #expect(!(replay + listed).contains("secret"))
  }

  @Test func aRepeatOfWhatWasDeletedSendsNothing() async throws {
    let (alice, _, session) = try await pairedGateways()
    try alice.folder.write("note", "x")
    let requests: [String: DynamicJSON] = [
      "messages": ["text": "Once"], "transfers": ["path": alice.folder["note"]],
    ]
    for (kind, body) in requests {
      func send() async throws -> TestResponse {
        try await alice.request(
          "POST", "/sessions/\(session)/\(kind)", body, headers: ["Idempotency-Key": kind])
      }
      let first = try await send().json
      let path = "/\(kind)/\(kind == "messages" ? first.id : first.items[0].id)"
      if kind == "transfers" { try await alice.settle(path) }
      try await alice.delete(path)
      #expect(try await send().problem == "409 already_sent")
    }
  }

  @Test func theCommandsSearchClearAndKeep() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let carol = try await TestGateway.start("carol")
    try await alice.say("北京的 Invoice 12", in: session)
    try await alice.say("Lunch?", in: session)
    try await alice.say("ใบแจ้งหนี้ invoice 13", in: alice.pair(with: carol))
    try await alice.settle(bob.upload("x", as: "INVOICE 12.pdf", in: session))

    let found = try await alice.command("search", "invoice").output
    #expect(["bob", "carol", "北京", "13", "INVOICE 12.pdf"].allSatisfy(found.contains), "\(found)")
    #expect(!found.contains("Lunch"))
    let narrow = try await alice.command("search", "--json", "invoice", "12").json
    #expect(narrow.messages.items.array.count == 1 && narrow.transfers.items.array.count == 1)

    for command in ["keep bob 30d", "clear bob"] {
      let unasked = try await alice.attempt(script: "earshot \(command)")
      #expect(unasked.status == 1 && unasked.errors.contains("--yes"))
    }
    for time in ["1y6M", "30", "6M", "1 month", "0d", "11y"] {
      #expect(try await alice.attempt(script: "earshot keep -y bob \(time)").status == 2, "\(time)")
    }
    #expect(
      try await alice.command("keep", "-y", "bob", "1.5", "Days").output.contains("for 36 hours"))
    #expect(try await alice.command("keep", "bob", "1d12hrs").output.contains("for 36 hours"))
    #expect(try await alice.command("keep", "bob", "forever").output.contains("forever"))
    try await alice.command("clear", "--yes", "bob")
    #expect(try await alice.list("/messages").map(\.text.description) == ["ใบแจ้งหนี้ invoice 13"])
    #expect(try await alice.list("/transfers").isEmpty)
  }
}
