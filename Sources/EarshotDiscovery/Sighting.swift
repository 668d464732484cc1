import EarshotModels
import EarshotSystem

/// What a gateway tells everyone nearby.
package struct Advertisement: Equatable, Sendable {
  package var name: DisplayName
  package var info: DiscoveryInfo
  package var port: UInt16
  package var apps: [AppName]
  package var listsGroups: Bool

  package init(
    name: DisplayName, info: DiscoveryInfo, port: UInt16, apps: [AppName], listsGroups: Bool
  ) {
    self.name = name
    self.info = info
    self.port = port
    self.apps = apps
    self.listsGroups = listsGroups
  }
}

/// Another gateway's advertisement, merged over every interface and IP version that carried it.
///
/// Anyone can advertise anything, so it is a hint. Only a handshake proves who is at an address.
package struct Sighting: Equatable, Sendable {
  package var id: PeerID
  package var name: DisplayName
  package var info: DiscoveryInfo
  package var addresses: [SocketAddress]
  package var apps: [AppName]
  package var listsGroups: Bool
}

package enum DiscoveryEvent: Equatable, Sendable {
  /// The peer is new, has changed, or has restarted.
  case seen(Sighting)
  case lost(PeerID)
}
