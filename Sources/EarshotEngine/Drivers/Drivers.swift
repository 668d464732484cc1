import EarshotDomain
import EarshotModels
import EarshotRuntime

/// A gateway's drivers, and which of them deals with a peer.
@Network
package struct Drivers {
  let primary: any PrimaryDriver
  let secondaries: [any SecondaryDriver]
  private let peers: PeerRegistry

  package init(
    _ context: DriverContext, primary: any PrimaryDriver, secondaries: [any SecondaryDriver] = []
  ) {
    self.primary = primary
    self.secondaries = secondaries
    peers = context.peers
  }

  var all: [any Driver] { secondaries + [primary] }

  subscript(peer: PeerID) -> any Driver { secondary(for: peer) ?? primary }

  /// Nil for a gateway.
  func secondary(for peer: PeerID) -> (any SecondaryDriver)? {
    peers.traits(of: peer).flatMap { traits in
      secondaries.first { $0.pairs.protocolName == traits.protocolName }
    }
  }

  /// Nil for a gateway that has no link.
  func contentFeatures(of peer: PeerID) -> ContentFeatures? {
    secondary(for: peer) == nil ? primary.contentFeatures(of: peer) : []
  }

  func streamDriver(for peer: PeerID) throws(Failure) -> any StreamDriver {
    guard let driver = self[peer] as? any StreamDriver else { throw .notSupported("streams") }
    return driver
  }

  func requireGateway(_ peer: PeerID, for feature: String) throws(Failure) {
    guard secondary(for: peer) == nil else { throw .notSupported(feature) }
  }
}

extension Failure {
  fileprivate static func notSupported(_ feature: String) -> Failure {
    Failure(
      "not_supported", "That peer's protocol has no \(feature). It only takes text and files.")
  }
}
