import EarshotDiscovery
import EarshotIO
import EarshotLinks
import EarshotModels

/// Keeps a client on the relay that the settings name, and offers its tunnels as a route.
@Network
final class RelayConnection: TunnelSource {
  private let identity: Identity
  private let settings: Settings
  private let peers: Peers
  private let links: Links
  private var client: RelayClient?
  private var link: RelayLink?
  private var inRoom: Set<PeerID> = []

  init(identity: Identity, settings: Settings, peers: Peers, links: Links) {
    self.identity = identity
    self.settings = settings
    self.peers = peers
    self.links = links
    links.tunnels = self
  }

  var checks: [Diagnostics.Check] { client?.checks ?? [] }

  /// Follows the settings. `addresses` are where others in the room may try to dial directly.
  func update(addresses: [SocketAddress]) {
    let me = settings.current
    if settings.relayLink?.text != link?.text {
      stop()
      link = settings.relayLink
      client = link.map { link in
        RelayClient(link: link, identity: identity, service: me.service) { [weak self] in
          self?.handle($0)
        }
      }
    }
    client?.present(
      me.advertising
        ? Presence(name: me.name, info: me.info, addresses: addresses)
        : Presence(name: nil, info: DiscoveryInfo(), addresses: addresses))
    settings.show(relay: client?.status)
  }

  func stop() {
    client.take()?.stop()
    for peer in inRoom { handle(.vanished(peer)) }
  }

  func reaches(_ peer: PeerID) -> Bool { inRoom.contains(peer) }

  func openTunnel(to peer: PeerID) async throws(Failure) -> AsyncDescriptor {
    guard let client else { throw .notLinked }
    return try await client.openTunnel(to: peer)
  }

  private func handle(_ event: RelayEvent) {
    switch event {
    case .statusChanged:
      break
    case .appeared(let peer, let presence):
      inRoom.insert(peer)
      peers.see(
        peer, as: Hint(name: presence.name, info: presence.info, addresses: presence.addresses),
        through: .relay)
    case .vanished(let peer):
      inRoom.remove(peer)
      peers.see(peer, as: nil, through: .relay)
    case .tunnel(let pipe):
      links.accept(pipe, route: .relay)
    }
    settings.show(relay: client?.status)
  }
}
