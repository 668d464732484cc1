import EarshotModels
import Testing

@Suite struct NameTests {
  @Test(arguments: ["a", "Ada's laptop 2.0", "笔记本 👩‍👩‍👧", String(repeating: "ก", count: 21)])
  func aNameIsKeptExactly(text: String) throws {
    #expect(Array(try DisplayName(text).text.utf8) == Array(text.utf8))
  }

  @Test(arguments: [
    "", String(repeating: "ก", count: 21) + "a", "a\nb", "a\0", "\u{1B}[m", "\u{85}",
  ])
  func aNameThatIsEmptyTooLongOrHoldsControlsIsRefused(text: String) {
    #expect(#expect(throws: Problem.self) { try DisplayName(text) }?.code == "invalid_name")
  }

  @Test func aLongHostNameIsCutBetweenCharacters() {
    let start = String(repeating: "a", count: 50)
    #expect(DisplayName(fitting: start + "👩‍👩‍👧b").text == start)
    #expect(DisplayName(fitting: "a\r\nb").text == "ab")
    #expect(DisplayName(fitting: "\n").text == "earshot")
  }

  @Test func composedAndDecomposedNamesDiffer() throws {
    #expect(try DisplayName("\u{E9}") != DisplayName("e\u{301}"))
  }

  @Test(arguments: [("Chat", "chat"), ("a", "a"), ("4-x-4", "4-x-4"), ("abcdefghijklmno", nil)])
  func aServiceTypeIsLowerCased(text: String, expected: String?) throws {
    #expect(try ServiceType(text).text == expected ?? text)
  }

  @Test(arguments: ["", "123", "-a", "a-", "a--b", "a_b", "a.b", "é", "abcdefghijklmnop"])
  func aServiceTypeOutsideRFC6335IsRefused(text: String) {
    #expect(#expect(throws: Problem.self) { try ServiceType(text) }?.code == "invalid_service")
  }

  @Test func infoHolds250BytesAPairAnd800InAll() throws {
    func info(_ sizes: Int...) throws(Problem) -> DiscoveryInfo {
      let pairs = sizes.enumerated().map { ("\($0)", String(repeating: "v", count: $1 - 2)) }
      return try DiscoveryInfo(Dictionary(uniqueKeysWithValues: pairs))
    }
    #expect(try info(250, 250, 250, 50).pairs.count == 4)
    #expect(throws: Problem.self) { try info(251) }
    #expect(throws: Problem.self) { try info(250, 250, 250, 51) }
  }

  @Test(arguments: [["": "v"], ["a=b": "v"], ["é": "v"], ["a\n": "v"], ["room": "1", "ROOM": "2"]])
  func infoKeysThatDNSSDCannotCarryAreRefused(pairs: [String: String]) {
    #expect(#expect(throws: Problem.self) { try DiscoveryInfo(pairs) }?.code == "invalid_info")
  }

  @Test func whatSteersADisplayIsMadeVisible() {
    #expect("a\u{1B}[2J\u{202E}\n👩‍👧".madeVisible == #"a\u{1B}[2J\u{202E}\u{A}👩‍👧"#)
    #expect(String(repeating: "x", count: 81).quoted == "\"\(String(repeating: "x", count: 80))…\"")
  }
}
