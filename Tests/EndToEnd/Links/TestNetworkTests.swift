import Foundation
import TestSupport
import Testing

/// A fault that the harness only pretended to make would let every test of recovery pass.
@Suite(.endToEnd) struct TestNetworkTests {
  private func listen(on host: TestHost) throws -> Int32 {
    let listener = try host.makeSocket(family: AF_INET6)
    var any = sockaddr_in6()
    any.sin6_family = sa_family_t(AF_INET6)
    any.sin6_port = UInt16(9000).bigEndian
    let bound = withUnsafeBytes(of: any) {
      bind(listener, $0.bindMemory(to: sockaddr.self).baseAddress, socklen_t($0.count))
    }
    try #require(bound == 0 && Glibc.listen(listener, 100) == 0)
    return listener
  }

  private func reaches(_ address: String, from host: TestHost, within seconds: Int = 40)
    async throws -> Bool
  {
    try await host.attempt(["timeout", "\(seconds)", "bash", "-c", ": </dev/tcp/\(address)/9000"])
      .status == 0
  }

  @Test func aCutPartsOnlyTheHostsItNamesUntilItIsRepaired() async throws {
    let (server, near, far) = try await (TestHost.start(), TestHost.start(), TestHost.start())
    let listener = try listen(on: server)
    defer { close(listener) }
    let packets = try await near.wire.count(.tcp)

    try await server.wire.cut(from: [far])
    #expect(try await reaches(server.address, from: near))
    #expect(try await !reaches(server.address, from: far, within: 1))
    #expect(try await packets() > 0)
    try await server.wire.repair()
    // An ARP lookup that began during the cut may still fail, and with it a connection that waits
    // for it: "No route to host".
    try await eventually("the far host connects") { try await reaches(server.address, from: far) }

    for traffic in [TestWire.PacketFilter.datagrams, .multicastDNS, .share(percent: 0)] {
      try await server.wire.drop(traffic)
    }
    try await server.wire.shape(megabitsPerSecond: 10)
    #expect(try await reaches("\(server.linkLocalAddress)%eth0", from: far))
    #expect(try await server.wire.bytesSent() > 0)
    try await server.wire.drop(.tcp)
    #expect(try await !reaches(server.address, from: near, within: 1))
  }

  @Test func aHostBehindNATCallsOutAndCannotBeCalled() async throws {
    let (outside, inside) = try await (TestHost.start(), TestHost.start(.behindNAT))
    let listeners = try [outside, inside].map(listen)
    defer { for listener in listeners { close(listener) } }
    #expect(try await reaches(outside.address, from: inside))
    #expect(try await !reaches(inside.address, from: outside, within: 1))
  }

  @Test func aSmallDiskFillsUp() async throws {
    let host = try await TestHost.start(.unplugged)
    let disk = try await host.mountDisk(megabytes: 1)
    #expect(try await host.attempt(TestHost.bash("head -c 2M /dev/zero >\(disk)/big")).status != 0)
    #expect(
      try Data(contentsOf: URL(filePath: host.pathFromOutside(disk + "/big"))).count == 1 << 20)
  }
}
