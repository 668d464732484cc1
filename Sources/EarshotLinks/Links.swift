import EarshotIO
import EarshotModels
import EarshotProtocol

/// The gateway's links to all peers. Above it nobody knows of sockets or routes.
@Network
package final class Links {
  package let port: PeerPort

  private let table = LinkTable()
  private let connector: Connector

  package init(configuration: LinkConfiguration, port: PeerPort, profile: Profile) {
    self.port = port
    connector = Connector(configuration: configuration, port: port, profile: profile, table: table)
    on(CallBack.self) { [connector] in connector.returnCall($1, from: $0) }
    onChange { [unowned self] peer, _ in
      connector.bulk.abandonCallBacks(from: peer)
      // The profile may have changed since the hello was written.
      sendProfile(to: peer)
    }
  }

  package var directory: (any PeerDirectory)? {
    get { connector.directory }
    set { connector.directory = newValue }
  }

  package var tunnels: (any TunnelSource)? {
    get { connector.dialler.tunnels }
    set { connector.dialler.tunnels = newValue }
  }

  package func describeSelf(as profile: Profile) {
    guard profile != connector.profile else { return }
    connector.profile = profile
    for peer in table.connections.keys { sendProfile(to: peer) }
  }

  package func start() {
    port.start(
      onConnection: { self.accept($0, route: .direct) }, onDatagram: table.receive(datagram:))
    table.isRunning = true
  }

  /// Says goodbye to every peer.
  package func stop() async {
    table.observers = []
    table.isRunning = false
    port.stop()
    let goodbyes = table.connections.values.map { connection in
      Task { await connection.current?.sayGoodbye(.shutDown) }
    }
    for goodbye in goodbyes { await goodbye.value }
  }

  // MARK: Making links

  /// Names all the peers that `reason` needs a link to, in place of those named before.
  package func keep(_ peers: Set<PeerID>, for reason: LinkReason) {
    let changed = table.setNeed(reason, of: peers)
    if reason == .givenAddress { for peer in changed { sendProfile(to: peer) } }
  }

  /// Dials at once if a link is missing or could be better. Nil stands for every peer.
  package func retry(_ peer: PeerID? = nil) {
    for peer in peer.map({ [$0] }) ?? Array(table.connections.keys) {
      table.connections[peer]?.retryNow()
    }
  }

  /// Links with whichever gateway answers at one of `addresses`.
  package func meet(at addresses: [SocketAddress]) async throws(Failure) -> (PeerID, Profile) {
    do { return try await connector.meet(at: addresses) } catch { throw Failure(linkError: error) }
  }

  /// Takes a connection that a peer has opened.
  package func accept(_ pipe: AsyncDescriptor, route: Route) {
    connector.accept(pipe, route: route)
  }

  package func openBulkLink(to peer: PeerID, for purpose: LinkPurpose) async throws(Failure) -> Link
  {
    guard let control = table[peer] else { throw .notLinked }
    do {
      return try await connector.bulk.open(
        beside: control, with: connector.hello(to: peer, for: purpose))
    } catch {
      throw Failure(linkError: error)
    }
  }

  // MARK: Using control links

  package func status(of peer: PeerID) -> LinkStatus? {
    guard let link = table[peer], let profile = table.connections[peer]?.profile else { return nil }
    return LinkStatus(
      route: link.link.route, profile: profile, roundTrip: link.roundTrip, address: link.address)
  }

  package func route(to peer: PeerID) -> Route? { table[peer]?.link.route }

  /// Bytes that only the two ends of the present control link know.
  package func secret(sharedWith peer: PeerID, label: String) -> [UInt8]? {
    table[peer]?.link.tls.exportedSecret(label: label, count: 32)
  }

  /// Queues a frame, and tells whether there is a link for it.
  @discardableResult
  package func send(_ frame: some Frame, to peer: PeerID) -> Bool {
    table[peer]?.send(frame) != nil
  }

  package func sendUnreliably(_ frame: UnreliableMessage, to peer: PeerID) {
    table[peer]?.sendUnreliably(frame)
  }

  private func sendProfile(to peer: PeerID) { send(connector.profile(for: peer), to: peer) }

  // MARK: Listening

  /// A handler that throws ends the link.
  package func on<Wanted: Frame>(
    _: Wanted.Type, _ handler: @escaping (PeerID, Wanted) throws -> Void
  ) {
    table.handlers[Wanted.type] = { try handler($0, Wanted(wireBytes: $1)) }
  }

  package func onBulkLink(for purpose: LinkPurpose, _ handler: @escaping (Link) -> Void) {
    connector.bulk.handlers[purpose] = handler
  }

  /// Observers are told in the order in which they were added.
  package func onEvent(_ observer: @escaping (PeerID, LinkEvent) -> Void) {
    table.observers.append(observer)
  }

  package func onChange(_ observer: @escaping (PeerID, LinkChange) -> Void) {
    onEvent { peer, event in
      if case .up = event { observer(peer, .up) }
      if case .down(let cause) = event { observer(peer, .down(cause)) }
    }
  }
}
