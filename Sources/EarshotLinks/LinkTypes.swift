import EarshotIO
import EarshotModels
import EarshotProtocol

package struct LinkConfiguration: Sendable {
  let identity: Identity
  let tls: TLSContext
  let authority: Authority?
  let service: ServiceType
  let isRelayOnly: Bool

  package init(
    identity: Identity, authority: Authority?, service: ServiceType, isRelayOnly: Bool = false
  ) throws(OpenSSLError) {
    self.identity = identity
    tls = try TLSContext(identity: identity)
    self.authority = authority
    self.service = service
    self.isRelayOnly = isRelayOnly
  }
}

/// What links need to know of peers.
@Network
package protocol PeerDirectory: AnyObject, Sendable {
  /// The most promising first.
  func addresses(of peer: PeerID) -> [SocketAddress]
  /// Whether the peer may link with a gateway that is not advertising.
  func knows(_ peer: PeerID) -> Bool
}

/// Why a control link to a peer is kept up.
package enum LinkReason: Hashable, Sendable {
  case session, invitation, givenAddress
  /// A discovery record disagrees with what the peer itself has said.
  case verification
}

package enum LinkChange: Sendable {
  /// There is a new control link, perhaps in place of another. What was sent before may be lost.
  case up
  case down(Failure)
}

/// Everything that happens to the control link with a peer.
package enum LinkEvent: Sendable {
  case up
  case down(Failure)
  /// An attempt to link has failed while there is no link.
  case failed(Failure, isRefusal: Bool)
  /// The peer has dialled, and one side has refused the other.
  case turnedAway(Failure)
  /// The peer has sent a new profile.
  case described
  /// The round-trip time has been measured again.
  case measured
}

/// A control link that is up.
package struct LinkStatus: Sendable {
  package let route: Route
  package let profile: Profile
  package let roundTrip: Duration?
  /// Where the peer listens, if the link is direct.
  package let address: SocketAddress?
}
