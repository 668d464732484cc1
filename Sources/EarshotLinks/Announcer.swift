import EarshotDiscovery
import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Shows this gateway by multicast and on the relay, and reports the peers that multicast finds.
@Network
final class Announcer {
  /// Nil if the gateway is relay-only.
  private let discovery: Discovery?
  private let relay: RelayPaths
  private let watcher: InterfaceWatcher
  private let port: UInt16
  private var latest:
    (profile: Profile, apps: [AppName], listsGroups: Bool, isBrowsing: Bool, relay: RelayURL?)?

  init(
    _ options: NetworkOptions, _ configuration: LinkConfiguration, port: UInt16, relay: RelayPaths,
    watcher: InterfaceWatcher, runtime: Runtime,
    report: @escaping @Network (TransportEvent) -> Void
  ) {
    self.relay = relay
    self.watcher = watcher
    self.port = port
    guard !options.isRelayOnly else {
      discovery = nil
      return
    }
    discovery = Discovery(
      id: configuration.identity.id, service: configuration.service,
      interfaceNames: options.interfaces, childCommand: options.discoveryCommand, runtime: runtime
    ) { event in
      switch event {
      case .seen(let seen):
        var hint = PeerHint(name: seen.name, info: seen.info, addresses: seen.addresses)
        (hint.apps, hint.listsGroups) = (seen.apps, seen.listsGroups)
        report(.sighted(seen.id, hint, .multicast))
      case .lost(let peer):
        report(.sighted(peer, nil, .multicast))
      }
    }
  }

  var discoveryChecks: [Diagnostics.Check] { discovery?.checks ?? [] }

  func announce(
    _ profile: Profile, apps: [AppName], listsGroups: Bool, isBrowsing: Bool, relay: RelayURL?
  ) {
    latest = (profile, apps, listsGroups, isBrowsing, relay)
    refresh()
  }

  /// Repeats the latest announcement, with the addresses that this computer has now.
  func refresh() {
    guard let (me, apps, listsGroups, isBrowsing, url) = latest else { return }
    discovery?.update(
      advertising: me.isAdvertising
        ? Advertisement(
          name: me.name, info: me.info, port: port, apps: apps, listsGroups: listsGroups) : nil,
      browsing: isBrowsing)
    // A link-local address means nothing without the interface, which only discovery can tell.
    let hosts =
      discovery == nil ? [] : watcher.addresses.filter { !$0.isLoopback && !$0.isLinkLocalV6 }
    relay.update(
      url, as: me, apps: apps, listsGroups: listsGroups,
      addresses: hosts.map { SocketAddress($0, port: port) })
  }

  func stopDiscovery() async { await discovery?.stop() }
}
