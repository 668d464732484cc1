import EarshotCrypto
import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Keeps a client on the relay that the settings name, and provides its tunnels as paths.
@Network
final class RelayPaths: PathProvider {
  enum Event {
    /// The peer is new in the room, and so has a new path. Its `.sighted` event follows.
    case entered(PeerID)
    /// Someone in the room has opened a tunnel to this gateway.
    case tunnel(AsyncDescriptor)
    case other(TransportEvent)
  }

  let route = Route.relay

  private let configuration: LinkConfiguration
  private let runtime: Runtime
  private let report: @Network (Event) -> Void
  private var client: RelayClient?
  private var url: RelayURL?
  private var peersInRoom: Set<PeerID> = []

  init(
    _ configuration: LinkConfiguration, runtime: Runtime,
    report: @escaping @Network (Event) -> Void
  ) {
    self.configuration = configuration
    self.runtime = runtime
    self.report = report
  }

  var checks: [Diagnostics.Check] { client?.checks ?? [] }

  /// `addresses` are where others in the room may try to dial directly.
  func update(
    _ wanted: RelayURL?, as me: Profile, apps: [AppName], listsGroups: Bool,
    addresses: [SocketAddress]
  ) {
    if wanted?.text != url?.text {
      client.take()?.beginStopping()
      for peer in peersInRoom { handle(.vanished(peer)) }
      url = wanted
      client = url.map { url in
        RelayClient(
          url: url, identity: configuration.identity, service: configuration.service,
          runtime: runtime
        ) { [weak self] in self?.handle($0) }
      }
    }
    client?.present(
      me.isAdvertising
        ? Presence(
          name: me.name, info: me.info, addresses: addresses, apps: apps, listsGroups: listsGroups)
        : Presence(name: nil, info: DiscoveryInfo(), addresses: addresses))
    report(.other(.relayStatus(client?.status)))
  }

  func stop() async { await client.take()?.stop() }

  func paths(to peer: PeerID) -> [Path] {
    guard peersInRoom.contains(peer) else { return [] }
    return [
      Path(route: route, name: "the relay") { _ in
        Carrier(socket: try await self.openTunnel(to: peer))
      }
    ]
  }

  private func openTunnel(to peer: PeerID) async throws -> AsyncDescriptor {
    guard let client else { throw Failure.notLinked }
    return try await runtime.withTimeout(Handshaker.timeLimit) { @Network in
      try await client.openTunnel(to: peer)
    }
  }

  private func handle(_ event: RelayEvent) {
    switch event {
    case .statusChanged:
      break
    case .appeared(let peer, let presence):
      if peersInRoom.insert(peer).inserted { report(.entered(peer)) }
      var hint = PeerHint(name: presence.name, info: presence.info, addresses: presence.addresses)
      (hint.apps, hint.listsGroups) = (presence.apps, presence.listsGroups)
      report(.other(.sighted(peer, hint, .relay)))
    case .vanished(let peer):
      peersInRoom.remove(peer)
      report(.other(.sighted(peer, nil, .relay)))
    case .tunnel(let socket):
      report(.tunnel(socket))
    }
    report(.other(.relayStatus(client?.status)))
  }
}
