import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct MessageContentTests {
  @Test func oddTextArrivesByteForByteAndSurvivesARestart() async throws {
    let texts = [
      "\n\nblank lines\r\n\r\n", "\ttabs\t", " ", "a\0b\0", "שלום \u{202E}txt.exe", "👩‍👩‍👧‍👦 🇹🇭",
      "_end_chat_", "caf\u{E9}", "cafe\u{301}", "a\u{FEFF}\u{2028}\u{FFFF}\u{10FFFF}",
      "\u{1B}[2J\u{7F}", "\n\nevent: reset\ndata: {}\n\n", "'); DROP TABLE messages; --",
      #"\u0041 \n "%s" %00"#, "<img src=x onerror=alert(1)>", "สวัสดี 你好", "007", "\u{FEFF}first",
    ]
    let (alice, bob, session) = try await pairedGateways()
    let feed = try await bob.events("types=message.received")
    for text in texts {
      #expect(try await alice.say(text, in: session).text == text)
      #expect(try await feed.next("message.received").text == text)
    }
    try await bob.restart()
    for gateway in [alice, bob] {
      let history = try await gateway.list("/sessions/\(session)/messages")
      #expect(history.map(\.text) == texts.map(\.asJSON))
    }
  }

  @Test func bytesStayBytesUpToTheLimit() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let messages = "/sessions/\(session)/messages"
    var random = SeededRandom(seed: 2)
    for data in [Data(0...255), Data("valid text".utf8), random.data(count: 1 << 20)] {
      let sent = try await alice.post(messages, ["data": data])
      let received = try await bob.wait(for: "/messages/\(sent.id)") { $0.from == alice.id }
      #expect(received.data.string.flatMap { Data(base64Encoded: $0) } == data)
      #expect(received.text == .null)
    }
    let tooLarge = try await alice.request("POST", messages, ["data": Data(count: 1 << 20 + 1)])
    #expect(tooLarge.status == 413)
  }

  @Test func historyIsPagedInBothDirections() async throws {
    let (alice, bob, session) = try await pairedGateways()
    var ids: [DynamicJSON] = []
    for number in 0..<7 { ids.append(try await alice.say("\(number)", in: session).id) }
    try await bob.hear("6", in: session)

    let pages = [
      ("", "012", true), ("after=\(ids[2])", "345", true), ("after=\(ids[3])", "456", false),
      ("after=\(ids[6])", "", false), ("before=end", "456", true),
      ("before=\(ids[4])", "123", true), ("before=\(ids[1])", "0", false),
    ]
    for (position, texts, more) in pages {
      let page = try await bob.get("/sessions/\(session)/messages?limit=3&\(position)")
      #expect(page.items.array.map(\.text.description).joined() == texts, "\(position)")
      #expect(page.more.bool == more, "\(position)")
    }
  }

  @Test func searchFindsWordsInAnyScriptAndTakesTheQueryLiterally() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let texts = [
      "Lunch at NOON", "我们明天见面", "ไปกินข้าวกัน", "Привет, Боб", "100% \"sure\"", "a_b", "axb",
    ]
    for text in texts { try await alice.say(text, in: session) }
    try await bob.hear("axb", in: session)

    let searches: [(String, [Int])] = [
      ("noon", [0]), ("明天", [1]), ("ข้าว", [2]), ("привет", [3]), ("%", [4]), ("\"sure", [4]),
      ("a_b", [5]), ("dinner", []),
    ]
    for (query, expected) in searches {
      let found = try await bob.list("/sessions/\(session)/messages?q=\(query.urlEscaped)")
      #expect(found.map(\.text.string) == expected.map { texts[$0] }, "\(query)")
    }
  }
}
