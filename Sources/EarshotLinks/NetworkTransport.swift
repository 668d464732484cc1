import EarshotDiscovery
import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// The real transport: TLS over TCP or over tunnels through members or a relay, with multicast discovery.
///
/// A part is given only parts that are built before it. What a later one must hear of comes back
/// here as an event.
@Network
package final class NetworkTransport: Transport {
  private let options: NetworkOptions
  private let runtime: Runtime
  private let report: @Network (TransportEvent) -> Void
  private let events = EventChannel<TransportEvent>()
  private let portEvents = EventChannel<PeerPort.Event>()
  private let relayEvents = EventChannel<RelayPaths.Event>()
  private let meshEvents = EventChannel<Mesh.Event>()
  private let needs = LinkNeeds()
  private let watcher: InterfaceWatcher
  private let peerPort: PeerPort
  private let segments: SegmentLimit
  private let handshaker: Handshaker
  /// Nil if the gateway is relay-only.
  private let directPaths: DirectPaths?
  private let relayPaths: RelayPaths
  private let connector: Connector
  private let bulkLinks: BulkLinks
  private let controlLinks: ControlLinks
  private let acceptor: LinkAcceptor
  private let mesh: Mesh
  private let forwarder: Forwarder
  private let announcer: Announcer

  /// Takes the peer port. Nobody is contacted until `start`.
  package init(
    _ options: NetworkOptions, configuration: LinkConfiguration, profile: Profile,
    directory: any PeerDirectory, throttle: Throttle, runtime: Runtime,
    report: @escaping @Network (TransportEvent) -> Void
  ) throws(Failure) {
    self.options = options
    self.runtime = runtime
    self.report = report
    watcher = InterfaceWatcher(names: options.interfaces, runtime: runtime)
    peerPort = try PeerPort(
      wanted: options.port, hosts: watcher.listeningHosts, runtime: runtime, report: portEvents.send
    )
    if options.isRelayOnly { peerPort.confine(to: []) }
    segments = SegmentLimit(port: peerPort, runtime: runtime)
    handshaker = Handshaker(
      configuration, profile: profile, port: peerPort.number, needs: needs, runtime: runtime)

    directPaths =
      options.isRelayOnly
      ? nil : DirectPaths(directory: directory, segments: segments, runtime: runtime)
    relayPaths = RelayPaths(configuration, runtime: runtime, report: relayEvents.send)
    bulkLinks = BulkLinks(
      handshaker: handshaker,
      dialler: Dialler(
        providers: [directPaths, relayPaths], handshaker: handshaker, runtime: runtime),
      runtime: runtime, report: events.send)
    mesh = Mesh(configuration, runtime: runtime, report: meshEvents.send)
    let memberPaths = MemberPaths(mesh: mesh, bulkLinks: bulkLinks, runtime: runtime)

    let dialler = Dialler(
      providers: [directPaths, relayPaths, memberPaths], handshaker: handshaker, runtime: runtime)
    connector = Connector(dialler: dialler, handshaker: handshaker, runtime: runtime)
    controlLinks = ControlLinks(
      ControlContext(runtime: runtime, port: peerPort, needs: needs, segments: segments),
      connector: connector, mesh: mesh, report: events.send)
    acceptor = LinkAcceptor(
      handshaker: handshaker, pending: PendingHandshakes(runtime), controlLinks: controlLinks,
      bulkLinks: bulkLinks, needs: needs, directory: directory, report: events.send)
    forwarder = Forwarder(
      mesh: mesh, paths: memberPaths, needs: needs, acceptor: acceptor, throttle: throttle,
      runtime: runtime)
    announcer = Announcer(
      options, configuration, port: peerPort.number, relay: relayPaths, watcher: watcher,
      runtime: runtime, report: events.send)

    events.connect { [weak self] in self?.handle($0) }
    meshEvents.connect { [weak self] in self?.handle($0) }
    portEvents.connect { [weak self] in self?.handle($0) }
    relayEvents.connect { [weak self] in self?.handle($0) }
  }

  package var port: UInt16 { peerPort.number }

  package var diagnostics: Diagnostics {
    Diagnostics(
      checks: announcer.discoveryChecks + (options.isRelayOnly ? [] : [peerPort.check])
        + segments.checks + relayPaths.checks + forwarder.checks,
      interfaces: watcher.interfaces.map {
        .init(name: $0.name, addresses: $0.addresses.map(\.description), multicast: $0.multicast)
      })
  }

  package func start() {
    peerPort.start()
    controlLinks.start()
    watcher.start { [weak self] in self?.interfacesChanged() }
  }

  /// Handshakes that are under way and links that were replaced end with the runtime's `shutDown`.
  package func stop() async {
    events.close()
    portEvents.close()
    relayEvents.close()
    meshEvents.close()
    watcher.stop()
    peerPort.stop()
    let withdrawal = runtime.spawn { [announcer] in await announcer.stopDiscovery() }
    await controlLinks.stop()
    await relayPaths.stop()
    await withdrawal.value
  }

  package func announce(
    _ profile: Profile, apps: [AppName], listsGroups: Bool, isBrowsing: Bool, relay: RelayURL?
  ) {
    if profile != handshaker.profile {
      handshaker.profile = profile
      for peer in controlLinks.connections.keys { sendProfile(to: peer) }
    }
    needs.keepsIdleLinks = !apps.isEmpty || listsGroups
    announcer.announce(
      profile, apps: apps, listsGroups: listsGroups, isBrowsing: isBrowsing, relay: relay)
  }

  package func keepLinks(to peers: Set<PeerID>, for reason: LinkReason) {
    let changed = needs.set(peers, for: reason)
    controlLinks.updateNeeds(of: changed)
    if reason == .givenAddress { for peer in changed { sendProfile(to: peer) } }
  }

  package func setMeshPolicy(_ policy: MeshPolicy) {
    guard policy != mesh.policy else { return }
    needs.smallestSessions = policy.smallestSessions
    for connection in controlLinks.connections.values { connection.current?.schedulePoll() }
    mesh.apply(policy)
    forwarder.enforcePolicy()
  }

  package func redial(_ peer: PeerID) { controlLinks.connections[peer]?.redial() }

  package func connect(to address: HostAndPort) async throws(Failure) -> (PeerID, Profile) {
    let addresses = try await address.resolve(on: runtime.worker(named: "resolver"))
    guard let paths = directPaths?.paths(to: addresses) else { throw .relayOnly }
    do {
      let (peer, profile, new) = try await connector.connect(along: paths)
      if let new { controlLinks.add(new) }
      return (peer, profile)
    } catch {
      throw Failure(linkError: error)
    }
  }

  package func disconnect(_ peer: PeerID, because cause: Failure) {
    controlLinks[peer]?.close(cause)
  }

  package func status(of peer: PeerID) -> LinkStatus? {
    guard let control = controlLinks[peer] else { return nil }
    var status = LinkStatus(
      route: control.link.route, profile: control.profile, roundTrip: control.roundTrip,
      address: control.address)
    (status.instance, status.clockOffset) = (control.hello.instance, control.clockOffset.estimate)
    status.via = control.link.via
    return status
  }

  package func capabilities(of peer: PeerID) -> Capabilities? {
    controlLinks[peer]?.hello.capabilities
  }

  package func exportSecret(sharedWith peer: PeerID, label: String) -> [UInt8]? {
    controlLinks[peer]?.link.tls.exportedSecret(label: label, count: 32)
  }

  package func send(_ frame: some ControlFrame, to peer: PeerID) { controlLinks[peer]?.send(frame) }

  package func sendUnreliably(_ frame: some ControlFrame, to peer: PeerID) {
    controlLinks[peer]?.send(frame, mode: .unreliable)
  }

  package func openBulkLink(to peer: PeerID, for purpose: LinkPurpose) async throws(Failure)
    -> any BulkLink
  {
    guard let control = controlLinks[peer] else { throw .notLinked }
    do { return try await bulkLinks.open(beside: control, for: purpose) } catch {
      throw Failure(linkError: error)
    }
  }

  // MARK: What the parts report

  private func handle(_ event: PeerPort.Event) {
    switch event {
    case .connection(let socket): acceptor.accept(Carrier(socket: socket), route: .direct)
    case .datagram(let bytes): controlLinks.receive(datagram: bytes)
    }
  }

  private func handle(_ event: RelayPaths.Event) {
    switch event {
    case .entered(let peer):
      // The engine calls `redial` once it has the peer's addresses, from the `.sighted` that
      // follows.
      controlLinks.connections[peer]?.makeWayForNewRoute()
    case .tunnel(let socket): acceptor.accept(Carrier(socket: socket), route: .relay)
    case .other(let event): handle(event)
    }
  }

  private func handle(_ event: Mesh.Event) {
    switch event {
    case .pathChanged(let peer, let isFirst):
      if isFirst { controlLinks.connections[peer]?.makeWayForNewRoute() }
      controlLinks.connections[peer]?.redial()
    case .neighbours(let lists, let group): report(.neighbours(lists, in: group))
    }
  }

  private func handle(_ event: TransportEvent) {
    switch event {
    case .bulkLink(let link as Link, .tunnel, _):
      return forwarder.accept(link)
    case .sighted(let peer, nil, _):
      controlLinks[peer]?.probe()
    case .frame(let frame, let peer):
      if mesh.receive(frame, from: peer) { return }
      // A `CallBack` that cannot be decoded goes on to the driver, which refuses it.
      guard let call = try? frame.decoded(as: CallBack.self) else { break }
      if needs.isMember(peer), let control = controlLinks[peer] {
        bulkLinks.answer(call, on: control)
      }
      return
    case .link(.up, let peer), .link(.down, let peer):
      bulkLinks.abandonCallBacks(from: peer)
      // The profile may have changed since the hello was written.
      sendProfile(to: peer)
    default:
      break
    }
    report(event)
  }

  private func interfacesChanged() {
    if !options.interfaces.isEmpty, !options.isRelayOnly { peerPort.confine(to: watcher.addresses) }
    announcer.refresh()
    for connection in controlLinks.connections.values { connection.redial() }
  }

  private func sendProfile(to peer: PeerID) { send(handshaker.profile(for: peer), to: peer) }
}
