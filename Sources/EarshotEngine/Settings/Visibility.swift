import EarshotDiscovery
import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol

/// Shows the gateway to others as its settings say, on whatever network it has at the moment.
@Network
final class Visibility {
  private let settings: Settings
  private let peers: Peers
  private let links: Links
  private let watcher: InterfaceWatcher
  private let discovery: Discovery
  private let relay: RelayConnection
  private let isConfined: Bool
  private let isRelayOnly: Bool

  init(
    _ options: GatewayOptions, identity: Identity, watcher: InterfaceWatcher, settings: Settings,
    peers: Peers, links: Links
  ) {
    self.settings = settings
    self.peers = peers
    self.links = links
    self.watcher = watcher
    isRelayOnly = options.isRelayOnly
    isConfined = !options.interfaces.isEmpty && !isRelayOnly
    if isRelayOnly { links.port.confine(to: []) }
    relay = RelayConnection(identity: identity, settings: settings, peers: peers, links: links)
    discovery = Discovery(
      id: identity.id, service: options.service, interfaceNames: options.interfaces,
      childCommand: options.discoveryCommand
    ) { event in
      switch event {
      case .seen(let sighting):
        let hint = Hint(name: sighting.name, info: sighting.info, addresses: sighting.addresses)
        peers.see(sighting.id, as: hint, through: .multicast)
      case .lost(let peer):
        peers.see(peer, as: nil, through: .multicast)
      }
    }
  }

  var interfaces: [Diagnostics.Interface] {
    watcher.interfaces.map {
      .init(name: $0.name, addresses: $0.addresses.map(\.description), multicast: $0.multicast)
    }
  }

  var checks: [Diagnostics.Check] {
    (isRelayOnly ? [] : discovery.checks + [portCheck]) + relay.checks
  }

  func start() {
    settings.onChange { [unowned self] in announce() }
    watcher.start { [unowned self] in
      if isConfined { links.port.confine(to: watcher.addresses) }
      announce()
      links.retry()
    }
    announce()
  }

  func stop() async {
    watcher.stop()
    async let withdrawn: Void = discovery.stop()
    await links.stop()
    relay.stop()
    await withdrawn
  }

  private func announce() {
    let me = settings.current
    let port = links.port.number
    links.describeSelf(as: Profile(me))
    peers.isBrowsing = me.browsing
    guard !isRelayOnly else { return relay.update(addresses: []) }
    discovery.update(
      advertising: me.advertising ? Advertisement(name: me.name, info: me.info, port: port) : nil,
      browsing: me.browsing)
    // A link-local address means nothing without the interface, which only discovery can tell.
    relay.update(
      addresses: watcher.addresses.filter { !$0.isLoopback && !$0.isLinkLocalV6 }
        .map { SocketAddress($0, port: port) })
  }

  private var portCheck: Diagnostics.Check {
    guard let trouble = links.port.trouble else {
      return .init(
        topic: .ports, status: .ok, code: "port_open",
        summary: "Peers reach this gateway on TCP and UDP port \(links.port.number).")
    }
    return .init(
      topic: .ports, status: .error, code: "port_unavailable", summary: "\(trouble).",
      advice: "Stop the program that has the port, or choose another with --port.")
  }
}

extension InterfaceWatcher {
  var addresses: [IPAddress] { interfaces.flatMap(\.addresses) }
}

extension Profile {
  init(_ me: SelfInfo) { self.init(name: me.name, info: me.info, isAdvertising: me.advertising) }
}
