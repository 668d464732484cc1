import EarshotIO
import EarshotModels
import EarshotProtocol
import TestSupport
import Testing

@testable import EarshotDiscovery

@Suite struct ChildFrameTests {
  @Test func framesSurviveAnyCutting() throws {
    var random = SeededRandom(seed: 1)
    var finding = try Finding.sample(.bob)
    finding.addresses.append(SocketAddress(try ip("fe80::1%7"), port: 1))
    for _ in 0..<50 {
      var splitter = FrameSplitter(bodyLimit: 1000)
      var rest = (finding.framed + CacheLost().framed + finding.framed)[...]
      var frames: [RawFrame] = []
      while !rest.isEmpty {
        let count = Int.random(in: 1...40, using: &random)
        frames += try splitter.split(rest.prefix(count))
        rest = rest.dropFirst(count)
      }
      #expect(try frames.map { try $0.decoded(as: Finding.self) } == [finding, nil, finding])
    }
  }

  @Test func aLongFrameIsRefusedAtItsHeader() {
    var splitter = FrameSplitter(bodyLimit: 10)
    #expect(throws: WireError("a frame is too long")) {
      try splitter.split(FrameHeader(type: 2, bodyLength: 11).wireBytes)
    }
  }

  @Test func aFindingPastItsLimitsIsRefused() throws {
    let sample = try Finding.sample(.bob)
    let oversized = [
      Finding(id: .bob, claims: Array(repeating: .sample(), count: Finding.claimLimit + 1)),
      Finding(id: .bob, addresses: (0...Finding.addressLimit).flatMap { _ in sample.addresses }),
    ]
    for finding in oversized {
      #expect(throws: WireError("a finding is too large")) {
        try Finding(wireBytes: finding.wireBytes)
      }
    }
  }
}
