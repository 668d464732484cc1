import EarshotJSON
import EarshotModels
import FoundationEssentials
import Testing

@Suite struct DecodingTests {
  private func refusal(_ type: (some Decodable).Type, _ text: String) throws -> Problem {
    let problem = try #require(throws: Problem.self) { try read(type, text) }
    #expect(problem.status == 400)
    return problem
  }

  @Test(arguments: [
    ("", "malformed_json", "empty"),
    ("{\n  \"text\": oops}", "malformed_json", "line 2, column 14"),
    (#"{"text":"a"} x"#, "malformed_json", "end of file expected"),
    (#"{"text":"a","text":"b"}"#, "malformed_json", "duplicate object key"),
    (#"{"text":"\ud800"}"#, "malformed_json", "invalid Unicode"),
    ("[]", "wrong_type", "The JSON document must be an object, not an array."),
    (#"{"text":5}"#, "wrong_type", #""text" must be a string, not a number."#),
    (#"{"to":["a",true]}"#, "wrong_type", #""to[1]" must be a string, not true."#),
    (#"{"to":"a"}"#, "wrong_type", #""to" must be an array, not a string."#),
    (#"{"mode":"fast"}"#, "invalid_value", #"one of "reliable", "unreliable", not "fast"."#),
    (#"{"data":"!!"}"#, "invalid_value", #""data" must be base64."#),
    (#"{"\u001b[2J":1}"#, "unknown_field", #""\u{1B}[2J" is unknown"#),
  ])
  func aBadMessageIsRefusedWithItsCause(body: String, code: String, cause: String) throws {
    let problem = try refusal(NewMessage.self, body)
    #expect(problem.code == code)
    #expect(problem.detail.contains(cause))
  }

  @Test func aMisspeltFieldIsNamedRatherThanTheMissingOne() throws {
    #expect(
      try refusal(NewInvitation.self, #"{"pere":"a"}"#).detail.contains(#""pere" is unknown"#))
    #expect(try refusal(NewInvitation.self, "{}").detail.contains(#""peer" is missing"#))
  }

  @Test func aProblemDeepInsideNamesTheWholePath() throws {
    let problem = try refusal(Page<Session.Member>.self, #"{"items":[{"id":"x"}],"more":false}"#)
    #expect(problem.detail == #"The field "items[0].id" must be a whole ID, not "x"."#)
  }

  @Test func aModelsOwnProblemPassesThrough() throws {
    #expect(try refusal(SettingsChange.self, #"{"name":""}"#).code == "invalid_name")
    #expect(try refusal(SettingsChange.self, #"{"info":{"a=b":""}}"#).code == "invalid_info")
  }

  @Test func unknownFieldsPassUnlessRejected() throws {
    let body = Array(#"{"trusted":true,"addedLater":1}"#.utf8)
    #expect(try JSON.decode(PeerChange.self, from: body) == PeerChange(trusted: true))
  }

  @Test func aByteOrderMarkIsSkipped() throws {
    #expect(try read(NewMessage.self, "\u{FEFF}{\"text\":\"a\"}\r\n").text == "a")
  }

  @Test func bytesThatAreNotUTF8AreRefused() {
    let problem = #expect(throws: Problem.self) {
      try JSON.decode(String.self, from: [0x22, 0xFF, 0x22])
    }
    #expect(problem?.code == "malformed_json")
  }

  @Test func anIntegerMayBeWrittenWithAFractionOfZero() throws {
    #expect(try read([Int].self, "[5, 5.0, 5e0]") == [5, 5, 5])
    for number in ["5.5", "256", "-1", "1e300"] {
      #expect(try refusal(UInt8.self, number).detail.contains("a whole number from 0 to 255"))
    }
  }

  @Test(arguments: ["+/+/+w==", "+/+/+w", "-_-_-w", #"+/+/\r\n+w==\n"#])
  func base64IsReadAsToolsWriteIt(text: String) throws {
    #expect(try read(Data.self, "\"\(text)\"") == Data([0xFB, 0xFF, 0xBF, 0xFB]))
  }

  @Test(arguments: ["A", "AAAAA", "AA==AA==", "AA*A", "é"])
  func brokenBase64IsRefused(text: String) throws {
    #expect(try refusal(Data.self, "\"\(text)\"").code == "invalid_value")
  }

  @Test(arguments: [
    "2023-11-14T22:13:20Z", "2023-11-14t22:13:20.000z", "2023-11-15T05:13:20.0000001+07:00",
    "2023-11-14T18:43:19.9996-03:30",
  ])
  func timesAreReadInAnyZoneAndPrecision(text: String) throws {
    #expect(try read(Date.self, "\"\(text)\"") == Date(milliseconds: 1_700_000_000_000))
  }

  @Test(arguments: [
    "yesterday", "2023-11-14", "2023-13-14T22:13:20Z", "2023-11-14T22:13:20Z!",
    "2023-11-14T22:13:80Z", "2023-02-29T22:13:20Z", "2023-11-14T24:00:00Z", "2023-11-14T22:13:20.Z",
    "2023-11-14T22:13:20+24:00", "2023-11-14T22:13:20", "999999999-11-14T22:13:20Z",
  ])
  func otherTextIsNoTime(text: String) throws {
    #expect(try refusal(Date.self, "\"\(text)\"").detail.contains("RFC 3339"))
  }

  @Test func aRequestHoldsOnlySoManyValuesWhateverItsTextsSay() throws {
    let text = String(repeating: #"\\\",[{"#, count: JSON.maximumValues)
    #expect(
      try read(NewMessage.self, #"{"text":"\#(text)"}"#).text?.count == 5 * JSON.maximumValues)

    let list = "[" + String(repeating: "0,", count: JSON.maximumValues) + "0]"
    let problem = #expect(throws: Problem.self) { try read([Int].self, list) }
    #expect(problem?.status == 413)
    #expect(try JSON.decode([Int].self, from: Array(list.utf8)).count == JSON.maximumValues + 1)
  }

  @Test func nestingEndsAt32Levels() throws {
    struct Anything: Decodable { init(from decoder: any Decoder) {} }
    func nested(_ pairs: Int, around core: String) -> String {
      String(repeating: #"{"a":["#, count: pairs) + core + String(repeating: "]}", count: pairs)
    }
    _ = try read(Anything.self, nested(16, around: "1"))
    #expect(try refusal(Anything.self, nested(16, around: "[]")).code == "json_too_deep")
    #expect(try refusal(Anything.self, nested(5000, around: "1")).code == "json_too_deep")
  }
}
