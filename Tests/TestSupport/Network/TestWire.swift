import Foundation
import Testing

/// A host's cable to the bridge, and the faults that it can have.
///
/// Packets are lost inside the bridge, so neither end is told: it is silence, as on a real network.
package struct TestWire: Sendable {
  /// Packets, as an nftables expression.
  package struct PacketFilter: Sendable {
    package static let all = PacketFilter(matching: "")
    package static let tcp = PacketFilter(matching: "meta l4proto tcp")
    package static let multicastDNS = PacketFilter(matching: "udp dport 5353")
    /// UDP other than discovery's.
    package static let datagrams = PacketFilter(matching: "udp dport != 5353")

    let expression: String

    package init(matching expression: String) {
      self.expression = expression
    }

    package static func share(percent: Int) -> PacketFilter {
      PacketFilter(matching: "numgen random mod 100 lt \(percent)")
    }
  }

  let host: TestHost
  /// The bridge's name for it, for `iifname` and `oifname`.
  package let port: String

  func plugIn() async throws {
    // The kernel takes a moment to notice a carrier, and until then the port forwards nothing.
    let bridge = try await host.network.bridge
    try await eventually("\(port) forwards") {
      try await bridge.shell("ip link set \(port) master lan up; bridge link show dev \(port)")
        .output.contains("forwarding")
    }
  }

  /// Loses every packet to and from this host; or only those exchanged with `others`.
  package func cut(from others: [TestHost] = []) async throws {
    try await drop(.all, with: others)
  }

  /// Loses some packets to and from this host; or only those exchanged with `others`.
  package func drop(_ traffic: PacketFilter, with others: [TestHost] = []) async throws {
    try await drop(traffic, with: others, in: port)
  }

  /// Like `cut`, for good: `repair` does not undo it.
  package func moveOutOfRange(of others: [TestHost]) async throws {
    try await drop(.all, with: others, in: "range_\(port)")
  }

  private func drop(_ traffic: PacketFilter, with others: [TestHost], in table: String) async throws
  {
    let ports = others.map(\.wire.port).joined(separator: ", ")
    let rules = [("iifname", "oifname"), ("oifname", "iifname")].map { near, far in
      "\(near) \(port) \(others.isEmpty ? "" : "\(far) { \(ports) }") \(traffic.expression) drop;"
    }
    try await nft("table bridge \(table) { chain faults { \(Self.hook) \(rules.joined()) }; }")
  }

  /// Undoes every `cut` and `drop` that was made on this wire.
  package func repair() async throws {
    try await nft("add table bridge \(port); delete table bridge \(port)")
  }

  /// Limits the rate at which this host sends.
  package func shape(megabitsPerSecond rate: Int) async throws {
    try await host.shell(
      "tc qdisc replace dev eth0 root tbf rate \(rate)mbit burst 128k latency 50ms")
  }

  package func removeShaping() async throws {
    try await host.shell("tc qdisc delete dev eth0 root")
  }

  /// How many bytes this host has sent, headers included.
  package func bytesSent() async throws -> Int {
    let links = try await host.run(["ip", "-json", "-statistics", "link", "show", "eth0"]).json
    guard let bytes = links[0].stats64.tx.bytes.int else {
      throw TestFailure("No byte count in \(links)")
    }
    return bytes
  }

  /// Starts counting the packets that this host sends, and returns the way to read the count.
  package func count(_ traffic: PacketFilter) async throws -> @Sendable () async throws -> Int {
    let table = "bridge count\(host.network.nextHostNumber())"
    try await nft(
      "table \(table) { chain sent { \(Self.hook) iifname \(port) \(traffic.expression) counter; }; }"
    )
    return {
      let listing = try await nft("list table \(table)")
      guard let packets = listing.firstMatch(of: /packets (\d+)/).flatMap({ Int($0.1) }) else {
        throw TestFailure("No packet count in \(listing)")
      }
      return packets
    }
  }

  private static let hook = "type filter hook forward priority 0;"

  @discardableResult
  private func nft(_ commands: String) async throws -> String {
    try await host.network.bridge.run(["nft", commands]).output
  }
}
