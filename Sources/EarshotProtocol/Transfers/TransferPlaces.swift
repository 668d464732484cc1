import EarshotModels

/// Counts the transfers that run in one direction, each of which costs a thread and its buffers.
///
/// Half of the places are only for a peer's first, so that slow peers hold up nobody else's files.
package struct TransferPlaces: Sendable {
  package static let sending = TransferPlaces(perPeer: 4)
  /// More than a sender runs, since a transfer that it has stopped may still be syncing here.
  package static let receiving = TransferPlaces(perPeer: 6)

  private static let inAll = 32

  private let perPeer: Int
  private var taken: [PeerID: Int] = [:]

  private init(perPeer: Int) { self.perPeer = perPeer }

  package func count(of peer: PeerID) -> Int { taken[peer] ?? 0 }

  package func hasRoom(for peer: PeerID) -> Bool {
    let limit = count(of: peer) == 0 ? Self.inAll : Self.inAll / 2
    return count(of: peer) < perPeer && taken.values.reduce(0, +) < limit
  }

  package mutating func take(for peer: PeerID) { taken[peer, default: 0] += 1 }

  package mutating func free(for peer: PeerID) {
    taken[peer] = count(of: peer) > 1 ? count(of: peer) - 1 : nil
  }
}
