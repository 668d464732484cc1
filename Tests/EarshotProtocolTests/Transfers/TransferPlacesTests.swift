import EarshotModels
import EarshotProtocol
import Testing

@Suite struct TransferPlacesTests {
  @Test func peersThatTakeAllTheyCanLeaveAPlaceForEachOfSixteenMore() {
    let peers = (0..<21).map { PeerID(keyDigest: [UInt8](repeating: $0, count: 32)) }
    var places = TransferPlaces.sending
    for peer in peers {
      for _ in 0..<10 where places.hasRoom(for: peer) { places.take(for: peer) }
    }
    #expect(peers.map(places.count) == [4, 4, 4, 4] + repeatElement(1, count: 16) + [0])
    places.free(for: peers[0])
    #expect(places.hasRoom(for: peers[20]) && !places.hasRoom(for: peers[0]))
  }
}
