import EarshotIO
import EarshotModels
import EarshotProtocol

@testable import EarshotDiscovery

/// What other computers advertise, and what the discovery child makes of it for its gateway.
enum DiscoveryRecords {
  private static let names = ServiceNames(.standard)

  static func probes() throws -> [Probe] {
    let claim = Claim(name: Sample.name, info: try Sample.info, run: "1f")
    let addresses = ["192.0.2.1", "fe80::1%2"].compactMap {
      HostAndPort($0, defaultPort: 7400)?.literal
    }
    let finding = Finding(id: Sample.peer, claims: [claim], addresses: addresses)
    let publication = Publication(
      claim: claim, port: 7400, addresses: addresses.map { .init(interface: 2, address: $0.host) },
      isShared: false)
    let orders = Orders(
      id: Sample.peer, service: .standard, interfaceNames: ["eth0"], publication: publication)
    let words = LastWords(failure: Sample.failure)
    let text = claim.strings(for: Sample.peer).flatMap { [UInt8($0.count)] + $0 }
    let answers = [Step(kind: 0, body: text), Step(kind: 1, body: [28, 232])]
    let hosts = addresses.map { Step(kind: 2, body: $0.host.bytes) }

    return [
      Probe(seeds: [text], run: checkText),
      Probe(seeds: [(answers + hosts).bytes]) { try resolve(Step.all(in: $0)) },
      Probe(texts: [names.instance(Sample.peer).uppercased()]) { name in
        guard let id = names.id(ofInstance: name) else { return false }
        try check(names.instance(id) == name.lowercased(), "an instance's name holds only its ID")
        return true
      },
      Probe(finding, rules: checkSighting), Probe(orders), Probe(PortStatus(ipv4: 98)),
      Probe(words),
      Probe(streams: [finding.framed + CacheLost().framed + words.framed]) { pieces in
        var splitter = FrameSplitter(bodyLimit: 1000)
        return try unlessRefused { try pieces.flatMap { try splitter.split($0) } }
      },
    ]
  }

  /// The strings of a TXT record, each behind its length (RFC 1035, section 3.3.14).
  private static func strings(in record: [UInt8]) -> [[UInt8]] {
    var (rest, strings) = (record[...], [[UInt8]]())
    while let length = rest.popFirst() {
      strings.append(Array(rest.prefix(Int(length))))
      rest = rest.dropFirst(Int(length))
    }
    return strings
  }

  private static func checkText(_ record: [UInt8]) throws -> Bool {
    guard let claim = Claim(strings: strings(in: record), of: Sample.peer) else { return false }
    try check(try Claim.checked(claim.wireBytes) == claim, "the gateway can read its child's claim")
    guard claim.omittedPairs(for: Sample.peer) == 0 else { return true }
    let published = claim.strings(for: Sample.peer)
    try check(published.allSatisfy { $0.count <= 255 }, "each string fits a TXT record")
    try check(Claim(strings: published, of: Sample.peer) == claim, "a claim is read as published")
    return true
  }

  /// A step's kind tells the record's type, and the interface that it was heard on.
  private static func resolve(_ steps: [Step]) throws -> Bool {
    let loopback: UInt32 = 1
    var (texts, services, hosts) = ([Answer](), [Answer](), [Answer]())
    for step in steps {
      let interface = UInt32(step.kind / 3 % 3)
      func answer(_ content: Record.Content) -> Answer {
        .init(content: content, interface: interface)
      }
      if step.kind % 3 == 0 {
        texts.append(answer(.text(strings(in: step.body))))
      } else if step.kind % 3 == 1, let port = try UInt16.checked(step.body) {
        services.append(answer(.service(host: "host", port: port)))
      } else if let address = IPAddress(bytes: step.body, scope: interface) {
        hosts.append(answer(.address(address)))
      }
    }
    let finding = Finding(
      id: Sample.peer, texts: texts, services: services, hosts: ["host": hosts], loopback: loopback)
    try check(try Finding.checked(finding.wireBytes) == finding, "the gateway can read a finding")
    try check(
      hosts.contains { $0.interface == loopback }
        || !finding.addresses.contains { $0.host.isLoopback },
      "no other computer sends this one to its own loopback")
    try checkSighting(of: finding)
    return !finding.claims.isEmpty && !finding.addresses.isEmpty
  }

  private static func checkSighting(of finding: Finding) throws {
    var table = SightingTable(ownID: PeerID(keyDigest: Sample.bytes(32, from: 9)), ownRun: "")
    let events = table.apply(finding, at: .now)
    try check(table.apply(finding, at: .now).isEmpty, "a finding heard again is no news")
    try check(table.forgetPeers().count == events.count, "whoever was seen is lost in the end")
  }
}
