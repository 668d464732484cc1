import EarshotIO
import EarshotModels
import Testing

@testable import EarshotDiscovery

extension PeerID {
  static let own = sample(0)
  static let bob = sample(1)
  static let carol = sample(2)

  static func sample(_ number: Int) -> PeerID {
    PeerID(keyDigest: [UInt8(number >> 8), UInt8(number & 255)] + Array(repeating: 7, count: 30))
  }
}

extension Claim {
  static func sample(_ name: String = "bob", run: String = "1") -> Claim {
    Claim(name: DisplayName(fitting: name), info: DiscoveryInfo(), run: run)
  }
}

extension Finding {
  static func sample(_ id: PeerID, claims: [Claim] = [.sample()], port: UInt16 = 7471) throws
    -> Finding
  {
    Finding(id: id, claims: claims, addresses: [SocketAddress(try ip("192.0.2.1"), port: port)])
  }
}

extension Orders {
  static let sample = Orders(id: .own, service: .standard, interfaceNames: [], isBrowsing: true)
}

func ip(_ text: String) throws -> IPAddress { try #require(IPAddress(text)) }
