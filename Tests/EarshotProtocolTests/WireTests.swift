import EarshotModels
import EarshotProtocol
import Testing

@Suite struct WireTests {
  let id = MessageID(rawValue: String(repeating: "a", count: 26))!

  @Test func aFrameIsItsLengthItsTypeAndItsFields() {
    var writer = WireWriter()
    Ping(number: 258).writeFrame(to: &writer)
    Receipt(for: id, refusal: Failure("x", "é")).writeFrame(to: &writer)
    #expect(
      writer.bytes.hex
        == "00000009" + "04" + "0000000000000102"
        + "0000002b" + "29" + "0000001a" + String(repeating: "61", count: 26) + "01" + "0000000178"
        + "00000002c3a9")
  }

  @Test func fieldsThatALaterVersionAppendsAreSkipped() throws {
    #expect(try Ping(wireBytes: Ping(number: 7).wireBytes + [1, 2, 3]).number == 7)
  }

  @Test func everyCutOfAFrameIsRefused() throws {
    var offer = Offer(session: .random(), kind: .group, sponsor: .random())
    offer.context = "hello"
    offer.contextData = [1, 2]
    let frame = InvitationFrame(
      .random(), .invite(offer, millisecondsLeft: 5, commitment: Array(1...32)))
    let bytes = frame.wireBytes
    #expect(try InvitationFrame(wireBytes: bytes) == frame)
    for length in bytes.indices {
      #expect(throws: WireError.self) {
        try InvitationFrame(wireBytes: Array(bytes.prefix(length)))
      }
    }
  }

  @Test func aCountThatTheFrameCannotBackIsRefused() {
    #expect(throws: WireError.self) { try [UInt8](wireBytes: [255, 255, 255, 255, 1]) }
    #expect(throws: WireError.self) { try [String](wireBytes: [255, 255, 255, 255, 0, 0, 0, 0]) }
    #expect(throws: WireError.self) { try FrameHeader(wireBytes: [0, 0, 0, 0, 1]) }
  }

  @Test func aTextMessageMustBeUTF8() {
    let envelope = Envelope(id: id, session: .random(), sentAt: 0, isText: true, body: [0xFF])
    #expect(throws: WireError.self) { try Envelope(wireBytes: envelope.wireBytes) }
  }

  @Test func aPeersReasonCannotSteerATerminal() throws {
    let read = try Failure(wireBytes: Failure("gone", "a\u{1B}[2Jb\u{202E}").wireBytes)
    #expect(read.detail == #"a\u{1B}[2Jb\u{202E}"#)
  }

  @Test func aPeersLongReasonStaysTheSameOnceItIsStored() throws {
    let read = try Failure(
      wireBytes: Failure("gone", String(repeating: "\n", count: 300)).wireBytes)
    #expect(read.detail.count == 1000)
    #expect(try Failure(wireBytes: read.wireBytes) == read)
  }

  @Test func aHelloOfAnotherVersionNamesBothVersions() {
    let error = #expect(throws: WireError.self) { try Hello(wireBytes: [0, 9]) }
    #expect(error?.description == "one side speaks protocol version 9 and the other 1")
  }
}
