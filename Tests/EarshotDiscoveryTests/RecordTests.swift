import EarshotModels
import Testing

@testable import EarshotDiscovery

@Suite struct TXTRecordTests {
  private func parse(_ strings: [String]) -> TXTRecord? {
    TXTRecord(strings: strings.map { Array($0.utf8) }, of: .bob)
  }

  @Test func theStringsAreThoseThatTheDocsGive() throws {
    let txtRecord = try TXTRecord(
      name: DisplayName("Bob"), info: DiscoveryInfo(["os": "linux"]), runID: "ab")
    #expect(
      txtRecord.strings(for: .bob).map { String(decoding: $0, as: UTF8.self) }
        == ["v=1", "id=\(PeerID.bob)", "name=Bob", "run=ab", "i.os=linux"])
  }

  @Test(arguments: ["a.b c", "x=y", "👩‍👩‍👧 ไทย", "\u{301}e", "back\\slash"])
  func namesAndInfoSurviveExactly(text: String) throws {
    let txtRecord = try TXTRecord(
      name: DisplayName(text), info: DiscoveryInfo(["Key": text, "empty": "", "name": "\0"]),
      runID: "1")
    #expect(TXTRecord(strings: txtRecord.strings(for: .bob), of: .bob) == txtRecord)
  }

  @Test func keysIgnoreCaseAndTheFirstOfAKindCounts() {
    let txtRecord = parse([
      "V=2", "ID=\(PeerID.bob)", "Name=first", "name=second", "I.A=1", "i.a=2",
    ])
    #expect(txtRecord?.name.text == "first")
    #expect(txtRecord?.info.pairs == ["A": "1"])
  }

  @Test func aFirstValueThatIsNotTextStillHidesTheSecond() {
    let strings =
      TXTRecord.sample().strings(for: .bob) + [Array("i.a=".utf8) + [0xFF], Array("i.a=2".utf8)]
    #expect(TXTRecord(strings: strings, of: .bob)?.info.pairs == [:])
  }

  @Test func anAppThatIsNamedTwiceIsListedOnce() {
    let txtRecord = parse(["v=1", "id=\(PeerID.bob)", "name=b", "a.quiz", "a.chess", "a.quiz "])
    #expect(txtRecord?.apps.map(\.text) == ["chess", "quiz"])
  }

  @Test func unknownKeysAreSkippedAndAValueIsOptional() {
    let txtRecord = parse(["v=1", "id=\(PeerID.bob)", "name=b", "", "=x", "later=1", "i.flag"])
    #expect(txtRecord?.info.pairs == ["flag": ""])
  }

  @Test(arguments: [
    ["id=\(PeerID.bob)", "name=b"], ["v=1", "name=b"], ["v=1", "id=\(PeerID.carol)", "name=b"],
    ["v=1", "id=\(PeerID.bob)"], ["v=1", "id=\(PeerID.bob)", "name=\u{1B}[2J"],
    ["v=1", "id=\(PeerID.bob)", "name=b", "i.=x"],
  ])
  func aRecordThatBreaksTheRulesIsIgnored(strings: [String]) {
    #expect(parse(strings) == nil)
  }

  @Test func onlyAnIDUnderTheOwnTypeNamesAnInstance() {
    let names = ServiceNames(.standard)
    #expect(names.id(ofInstance: names.instance(.bob).uppercased()) == .bob)
    #expect(names.id(ofInstance: "\(PeerID.bob)._other._tcp.local") == nil)
    #expect(names.id(ofInstance: "printer._earshot._tcp.local") == nil)
  }
}

@Suite struct ResolutionTests {
  private static let loopback: UInt32 = 1

  private func resolve(services: [(UInt32, UInt16)], addresses: [(UInt32, String)]) throws
    -> [String]
  {
    let hosts = try addresses.map { Answer(content: .address(try ip($1)), interface: $0) }
    return ResolvedInstance(
      id: .bob, texts: [],
      services: services.map { Answer(content: .service(host: "h", port: $1), interface: $0) },
      hosts: ["h": hosts], loopback: Self.loopback
    ).addresses.map(\.description)
  }

  @Test func addressesAreMergedOverInterfacesInAFixedOrder() throws {
    let heard: [(UInt32, String)] = [(2, "2001:db8::1"), (3, "192.0.2.9"), (2, "192.0.2.9")]
    for order in [heard, heard.reversed()] {
      #expect(
        try resolve(services: [(2, 80), (3, 80)], addresses: order)
          == ["192.0.2.9:80", "[2001:db8::1]:80"])
    }
  }

  @Test func aPortGoesOnlyWithAddressesOfItsOwnLink() throws {
    #expect(
      try resolve(services: [(2, 80), (3, 81)], addresses: [(2, "192.0.2.2"), (3, "192.0.2.3")])
        == ["192.0.2.2:80", "192.0.2.3:81"])
  }

  @Test(arguments: ["127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::", "224.0.0.1"])
  func theNetworkCannotPointAtThisComputerOrAtAGroup(address: String) throws {
    #expect(try resolve(services: [(2, 80)], addresses: [(2, address)]).isEmpty)
  }

  @Test func loopbackCountsWhenHeardOnLoopback() throws {
    #expect(try resolve(services: [(1, 80)], addresses: [(1, "127.0.0.1")]) == ["127.0.0.1:80"])
  }

  @Test func addressesAreBounded() throws {
    let many = (1...100).map { (UInt32(2), "192.0.2.\($0)") }
    #expect(
      try resolve(services: [(2, 80)], addresses: many).count == ResolvedInstance.addressLimit)
  }
}
